/* cluster/cluster.h - the nodes that share a catalog, and calls between them.
 *
 * A node is a member while it has a row in `nodes`, whose lease it keeps renewing. It stops serving
 * before the lease runs out, and only then may another delete the row. So whatever a row refers to
 * is either looked after by its node or used by nobody. A node that has lapsed joins again under a
 * new id.
 *
 * On one machine the cluster is NULL. Every function accepts that, as a node that always serves and
 * has no others. Safe from any thread. Calls block, and none is made inside a catalog transaction.
 */
#ifndef BROOD_CLUSTER_CLUSTER_H
#define BROOD_CLUSTER_CLUSTER_H

#include "base/id.h"
#include "ipc/frame.h"

#define CLUSTER_MOST_NODES 1023

struct catalog_pool;
struct cluster;
struct config;

/* Listens for other nodes, but does not join yet. Both are borrowed. */
MUST_USE struct cluster *cluster_open(const struct config *config, struct catalog_pool *catalogs,
                                      struct error *err);

/* What another node asks. The server fills in `reply`. */
struct visit {
    struct id node; /* that asks */
    const struct message *request;
    struct message reply;
};

/* Runs on a thread of its own, and may block. A call may arrive twice. */
typedef bool cluster_server(void *context, struct visit *visit, struct error *err);

/* These two come before cluster_join(). */
void cluster_serve(struct cluster *cluster, const char *verb, cluster_server *serve, void *context);

/* Once the lease has lapsed, `stop` ends whatever relied on it. The node then joins again. */
void cluster_on_lapse(struct cluster *cluster, void (*stop)(void *context), void *context);

MUST_USE bool cluster_join(struct cluster *cluster, struct error *err);

/* Tells the others to place nothing more here. Does not block. After a lapse the node no longer
 * joins again, and its calls fail. */
void cluster_drain(struct cluster *cluster);

/* Once no duckling is left. Returns when no server is running; calls fail from then on. */
void cluster_leave(struct cluster *cluster);
void cluster_close(struct cluster *cluster);

/* None on one machine. */
struct id cluster_self(struct cluster *cluster);

/* NULL on one machine. */
const char *cluster_name(const struct cluster *cluster);

/* Each member has a number of its own, from 1 to CLUSTER_MOST_NODES. One machine's is 0. */
int cluster_number(const struct cluster *cluster);

/* The member with that number, or none. */
struct id cluster_find(struct cluster *cluster, int number);

/* Fails with 57P03 while the node has no lease. Only reads a clock, so ask before every answer that
 * goes to a client: the process may have been paused. `err` may be NULL. */
MUST_USE bool cluster_is_serving(const struct cluster *cluster, struct error *err);

/* How many members this node has seen go. */
uint64_t cluster_departures(const struct cluster *cluster);

/* The oldest member does the chores that one is enough for. For a moment two may think that they
 * are it. */
struct id cluster_leader(struct cluster *cluster);
bool cluster_is_leader(struct cluster *cluster);

/* How long to keep trying a member that cannot be reached. One that stays so is expelled. */
enum cluster_persistence {
    CLUSTER_ONCE,          /* then 08006 */
    CLUSTER_WHILE_SERVING, /* while this node has its lease */
    CLUSTER_UNTIL_LEAVING,
};

/* Asks another node. Fails with the server's error, or with 57P02 once the node has gone. Clears
 * `request`. `reply` may be NULL. */
MUST_USE bool cluster_call(struct cluster *cluster, const struct id *node, const char *verb,
                           struct message request, enum cluster_persistence persistence,
                           struct message *reply, struct error *err);

/* Asks every other node at once. On return each has answered or has stopped serving. The result has
 * the body of each answer under its node's id, and the caller owns it. It is NULL if one of them
 * failed. `body` is borrowed. */
MUST_USE json_t *cluster_ask_all(struct cluster *cluster, const char *verb, const json_t *body,
                                 struct error *err);

/* The same, and with this node too, on which it runs `serve` first. On one machine the one id is
 * empty. */
MUST_USE json_t *cluster_run_everywhere(struct cluster *cluster, const char *verb,
                                        cluster_server *serve, void *context, const json_t *body,
                                        struct error *err);

/* Sends every other node a notice, which may be lost. Does not block. `verb` is a constant. */
void cluster_tell_all(struct cluster *cluster, const char *verb, const json_t *body);

/* Opens a stream to another node, whose server sets `reply.fd` to a socket. Here `reply->fd` is
 * then a socket that carries the same bytes, with back-pressure, until either end closes or either
 * node stops serving. It tries once: a node that cannot be reached is 08006, and is expelled if
 * that goes on. One that has gone is 57P02. */
MUST_USE bool cluster_dial(struct cluster *cluster, const struct id *node, const char *verb,
                           struct message request, struct message *reply, struct error *err);

#endif
