/* Serving what other nodes ask. */
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "cluster/internal.h"

#define MOST_STRANGERS 512

void cluster_serve(struct cluster *cluster, const char *verb, cluster_server *serve, void *context)
{
    if (cluster)
        buffer_add(&cluster->services, &(struct service){verb, serve, context},
                   sizeof(struct service));
}

static bool dispatch(struct cluster *cluster, const char *verb, struct visit *visit,
                     struct error *err)
{
    const struct service *services = (struct service *)cluster->services.data;
    for (size_t i = 0; i < cluster->services.length / sizeof *services; i++) {
        if (text_equal(services[i].verb, verb))
            return services[i].serve(services[i].context, visit, err);
    }
    return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "another node does not know \"%s\"",
                     verb);
}

bool cluster_may_stream(void *cluster)
{
    return cluster_is_serving(cluster, NULL);
}

/* Whether both nodes are still the members that the request was written for. */
static bool is_current(struct cluster *cluster, const struct tunnel *tunnel, const json_t *envelope)
{
    struct error ignored;
    json_auto_t *sender = roster_find(cluster, "id", field_text_or(envelope, "from", ""), &ignored);
    return text_equal(field_text(sender, "public_key"), tunnel_key(tunnel)) &&
           text_equal(field_text(envelope, "to"), cluster_self(cluster).text) &&
           cluster_is_serving(cluster, NULL);
}

/* Returns whether the tunnel can take another request. */
static bool answer(struct cluster *cluster, struct tunnel *tunnel, const struct frame *frame)
{
    const json_t *envelope = frame->message.body;
    if (!is_current(cluster, tunnel, envelope))
        return false;
    struct message request = {json_object_get(envelope, "body"), frame->message.blob, -1};
    struct visit visit = {field_id(envelope, "from"), &request, MESSAGE_EMPTY};
    struct error err;
    bool ok = dispatch(cluster, frame->verb, &visit, &err);
    if (!ok) {
        message_clear(&visit.reply);
        visit.reply = message_of_error(&err);
    }
    struct frame reply = {ok ? FRAME_REPLY : FRAME_FAILURE, .has_fd = visit.reply.fd >= 0,
                          .message = visit.reply};
    bool sent = cluster_is_serving(cluster, NULL) && tunnel_send(tunnel, &reply);
    if (sent && reply.has_fd) {
        cluster->hosted++;
        sent = tunnel_splice(tunnel, visit.reply.fd, cluster_may_stream, cluster);
        cluster->hosted--;
    }
    message_clear(&visit.reply);
    return sent;
}

struct arrival {
    struct cluster *cluster;
    int fd;
};

static void attend(void *argument)
{
    struct arrival *arrival = argument;
    struct cluster *cluster = arrival->cluster;
    struct tunnel *tunnel = tunnel_accept(cluster->tunnels, arrival->fd);
    free(arrival);
    struct error ignored;
    json_auto_t *member =
        tunnel ? roster_find(cluster, "public_key", tunnel_key(tunnel), &ignored) : NULL;
    cluster->strangers--;

    struct frame frame;
    for (bool more = member != NULL;
         more && !cluster->is_leaving && tunnel_receive(tunnel, &frame);) {
        more = answer(cluster, tunnel, &frame);
        message_clear(&frame.message);
    }
    tunnel_close(tunnel);
}

void visits_accept(void *argument)
{
    struct cluster *cluster = argument;
    while (!cluster->is_leaving) {
        poll(&(struct pollfd){cluster->listener.fd, POLLIN, 0}, 1, -1);
        int fd = cluster->strangers < MOST_STRANGERS
                     ? accept4(cluster->listener.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
                     : -1;
        if (fd < 0) {
            cluster_pause(cluster, RETRY_PAUSE);
            continue;
        }
        cluster->strangers++;
        void *arrival = memory_copy(&(struct arrival){cluster, fd}, sizeof(struct arrival));
        if (!cluster_run(cluster, attend, arrival)) {
            free(arrival);
            close(fd);
        }
    }
}
