#include "sync/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/file.h"
#include "base/install.h"
#include "sync/job.h"

#define WATCH_MILLISECONDS 100
#define READ_BYTES         (64 * KIB)
#define MOST_MESSAGE_BYTES (16 * MIB)

struct worker {
    pid_t pid;
    int socket;
    int scratch_fd;
    struct buffer input;
    json_t *message; /* the latest */
};

/* With no environment, libpq and libcurl take no setting from one. */
static int spawn(struct worker *worker, int socket)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, worker->scratch_fd, SYNC_SCRATCH);
    posix_spawn_file_actions_addclosefrom_np(&actions, SYNC_SCRATCH + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    char *arguments[] = {install_path(SYNC_PROGRAM), NULL};
    char *environment[] = {NULL};
    int errnum =
        posix_spawn(&worker->pid, arguments[0], &actions, &attributes, arguments, environment);
    free(arguments[0]);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return errnum;
}

static bool start(struct worker *worker, const json_t *job, struct error *err)
{
    int sockets[2] = {-1, -1};
    int errnum = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0
                     ? spawn(worker, sockets[1])
                     : errno;
    worker->socket = sockets[0];
    file_close(&sockets[1]);
    char *text = json_dumps(job, JSON_COMPACT);
    if (errnum == 0 && (!file_write_all(worker->socket, text, strlen(text)) ||
                        shutdown(worker->socket, SHUT_WR) != 0))
        errnum = errno;
    free(text);
    return errnum == 0 || error_set_errno(err, errnum, "could not start the worker process");
}

/* Waits a moment for more, and keeps the last whole message of it. */
static bool listen_briefly(struct worker *worker, struct error *err)
{
    struct buffer *input = &worker->input;
    json_decref(worker->message);
    worker->message = NULL;
    if (poll(&(struct pollfd){worker->socket, POLLIN, 0}, 1, WATCH_MILLISECONDS) <= 0)
        return true;
    ssize_t length =
        TEMP_FAILURE_RETRY(read(worker->socket, buffer_reserve(input, READ_BYTES), READ_BYTES));
    if (length <= 0 || input->length > MOST_MESSAGE_BYTES)
        return error_set(err, SQLSTATE_SYSTEM_ERROR, "the worker process ended unexpectedly");
    input->length += (size_t)length;
    for (const char *end; (end = memchr(input->data, '\n', input->length));) {
        size_t line = (size_t)(end - input->data);
        json_decref(worker->message);
        worker->message = json_loadb(input->data, line, 0, NULL);
        buffer_consume(input, line + 1);
    }
    return true;
}

static bool hear_out(struct worker *worker, worker_watch *watch, void *context, struct error *err)
{
    while (listen_briefly(worker, err)) {
        const json_t *message = worker->message;
        if (field_is_set(message, "outcome"))
            return true;
        if (field_is_set(message, "message"))
            return error_set(err, field_text_or(message, "sqlstate", SQLSTATE_INTERNAL_ERROR), "%s",
                             field_text_or(message, "message", ""));
        if (!watch(context, message, err))
            break;
    }
    return false;
}

json_t *worker_run(const json_t *job, int scratch_fd, worker_watch *watch, void *context,
                   struct error *err)
{
    struct worker worker = {.socket = -1, .scratch_fd = scratch_fd};
    bool ok = start(&worker, job, err) && hear_out(&worker, watch, context, err);
    if (worker.pid > 0) {
        kill(worker.pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(worker.pid, NULL, 0));
    }
    file_close(&worker.socket);
    buffer_free(&worker.input);
    if (ok)
        return worker.message;
    json_decref(worker.message);
    return NULL;
}
