/* Asking other nodes. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "cluster/internal.h"

#define MOST_ASKED_AT_ONCE 32

/* One attempt. Returns the tunnel that `answer` came by, or NULL. */
static struct tunnel *exchange(struct cluster *cluster, const struct id *node, const char *verb,
                               const struct message *request, struct frame *answer,
                               struct error *err)
{
    if (!cluster_is_serving(cluster, err))
        return NULL;
    json_auto_t *member = roster_find(cluster, "id", node->text, err);
    if (!member)
        return NULL;
    json_auto_t *envelope = json_pack("{s:s, s:s, s:O*}", "from", cluster_self(cluster).text, "to",
                                      node->text, "body", request->body);
    struct frame frame = {FRAME_CALL, .message = {envelope, request->blob, -1}};
    text_write(frame.verb, sizeof frame.verb, "%s", verb);

    int64_t tried_at = clock_steady();
    struct tunnel *tunnel = reach_dial(cluster, member, err);
    /* A tunnel that a lapse or leaving has not cut might be waited on for ever. */
    if (tunnel && !(cluster_is_serving(cluster, NULL) && tunnel_send(tunnel, &frame) &&
                    tunnel_receive(tunnel, answer))) {
        error_set(err, SQLSTATE_CONNECTION_FAILURE, "lost the connection to node \"%s\"",
                  field_text(member, "name"));
        tunnel_close(tunnel);
        tunnel = NULL;
    }
    reach_note(cluster, node, tried_at, tunnel != NULL);
    return tunnel;
}

/* Returns whether an answer came. */
static bool insist(struct cluster *cluster, const struct id *node, const char *verb,
                   const struct message *request, enum cluster_persistence persistence,
                   struct frame *answer, struct error *err)
{
    struct tunnel *tunnel;
    while (!(tunnel = exchange(cluster, node, verb, request, answer, err))) {
        if (persistence == CLUSTER_ONCE || error_is(err, SQLSTATE_CRASH_SHUTDOWN) ||
            (persistence == CLUSTER_WHILE_SERVING && !cluster_is_serving(cluster, err)) ||
            !cluster_pause(cluster, RETRY_PAUSE))
            return false;
    }
    tunnel_keep(tunnel);
    return true;
}

static bool refuse_alone(struct error *err)
{
    return error_set(err, SQLSTATE_CRASH_SHUTDOWN, "there is no other node");
}

bool cluster_call(struct cluster *cluster, const struct id *node, const char *verb,
                  struct message request, enum cluster_persistence persistence,
                  struct message *reply, struct error *err)
{
    struct frame answer;
    bool ok = (cluster || refuse_alone(err)) &&
              insist(cluster, node, verb, &request, persistence, &answer, err) &&
              frame_take_answer(&answer, reply, err);
    message_clear(&request);
    return ok;
}

/* What one node is asked, among others. */
struct question {
    struct cluster *cluster;
    struct id node;
    const char *verb;
    struct message request;
    enum cluster_persistence persistence;

    struct message reply;
    bool failed;
    struct error failure;
};

static void ask(void *argument)
{
    struct question *question = argument;
    struct error *err = &question->failure;
    struct frame answer;
    if (insist(question->cluster, &question->node, question->verb, &question->request,
               question->persistence, &answer, err))
        question->failed = !frame_take_answer(&answer, &question->reply, err);
    else
        question->failed = !error_is(err, SQLSTATE_CRASH_SHUTDOWN);
    message_clear(&question->request);
}

/* Returns false for this node's own row. */
static bool pose(struct question *question, struct cluster *cluster, const json_t *member,
                 const char *verb, const json_t *body, enum cluster_persistence persistence)
{
    *question = (struct question){cluster,     field_id(member, "id"), verb, MESSAGE_EMPTY,
                                  persistence, .reply = MESSAGE_EMPTY};
    if (roster_is_self(cluster, member))
        return false;
    question->request.body = json_deep_copy(body);
    return true;
}

json_t *cluster_ask_all(struct cluster *cluster, const char *verb, const json_t *body,
                        struct error *err)
{
    if (!cluster)
        return json_object();
    json_auto_t *roster = NULL;
    while (!(roster = roster_read(cluster, err))) {
        if (!cluster_pause(cluster, RETRY_PAUSE))
            return NULL;
    }
    size_t count = json_array_size(roster);
    struct question *questions = memory_new(count + 1, sizeof *questions);
    struct pool *threads = pool_new(MOST_ASKED_AT_ONCE);
    for (size_t i = 0; i < count; i++) {
        if (pose(&questions[i], cluster, json_array_get(roster, i), verb, body,
                 CLUSTER_UNTIL_LEAVING))
            pool_run(threads, ask, &questions[i]);
    }
    pool_free(threads);

    json_auto_t *answers = json_object();
    bool ok = true;
    for (struct question *question = questions; question < questions + count; question++) {
        if (question->failed)
            *err = question->failure;
        else if (question->reply.body)
            json_object_set(answers, question->node.text, question->reply.body);
        ok &= !question->failed;
        message_clear(&question->reply);
    }
    free(questions);
    return ok ? json_incref(answers) : NULL;
}

json_t *cluster_run_everywhere(struct cluster *cluster, const char *verb, cluster_server *serve,
                               void *context, const json_t *body, struct error *err)
{
    struct message request = {.body = (json_t *)body, .fd = -1};
    struct visit visit = {cluster_self(cluster), &request, MESSAGE_EMPTY};
    json_t *answers =
        serve(context, &visit, err) ? cluster_ask_all(cluster, verb, body, err) : NULL;
    if (answers)
        json_object_set_new(answers, visit.node.text,
                            visit.reply.body ? json_incref(visit.reply.body) : json_object());
    message_clear(&visit.reply);
    return answers;
}

static void forget(struct question *question)
{
    message_clear(&question->request);
    message_clear(&question->reply);
    free(question);
}

static void ask_and_forget(void *question)
{
    ask(question);
    forget(question);
}

void cluster_tell_all(struct cluster *cluster, const char *verb, const json_t *body)
{
    json_auto_t *roster = cluster ? roster_get(cluster) : NULL;
    size_t i;
    const json_t *member;
    json_array_foreach (roster, i, member) {
        struct question *question = memory_new(1, sizeof *question);
        if (!pose(question, cluster, member, verb, body, CLUSTER_ONCE) ||
            !cluster_run(cluster, ask_and_forget, question))
            forget(question);
    }
}

struct stream_job {
    struct cluster *cluster;
    struct tunnel *tunnel;
    int fd;
};

static void end_stream(struct stream_job *job)
{
    tunnel_close(job->tunnel);
    close(job->fd);
    free(job);
}

static void carry_stream(void *argument)
{
    struct stream_job *job = argument;
    if (tunnel_splice(job->tunnel, job->fd, cluster_may_stream, job->cluster)) {
        tunnel_keep(job->tunnel);
        job->tunnel = NULL;
    }
    end_stream(job);
}

/* Takes the tunnel, and returns the caller's end of it or -1. */
static int start_stream(struct cluster *cluster, struct tunnel *tunnel, struct error *err)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0) {
        error_set_errno(err, errno, "could not open a stream to another node");
        tunnel_close(tunnel);
        return -1;
    }
    struct stream_job *job = memory_new(1, sizeof *job);
    *job = (struct stream_job){cluster, tunnel, sockets[1]};
    if (!cluster_run(cluster, carry_stream, job))
        end_stream(job);
    return sockets[0];
}

bool cluster_dial(struct cluster *cluster, const struct id *node, const char *verb,
                  struct message request, struct message *reply, struct error *err)
{
    struct frame answer;
    struct tunnel *tunnel =
        cluster || refuse_alone(err) ? exchange(cluster, node, verb, &request, &answer, err) : NULL;
    message_clear(&request);
    if (!tunnel)
        return false;
    if (!answer.has_fd) {
        tunnel_keep(tunnel);
    } else if ((answer.message.fd = start_stream(cluster, tunnel, err)) < 0) {
        message_clear(&answer.message);
        return false;
    }
    return frame_take_answer(&answer, reply, err);
}
