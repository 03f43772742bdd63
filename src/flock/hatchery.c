#include "flock/hatchery.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/install.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/thread.h"
#include "ipc/socket.h"
#include "ipc/zygote.h"

#define SPARES 2

/* Lets the duckling that took a spare answer its first query before a fork competes with it. */
#define RESTOCK_DELAY (5 * MILLISECOND)

struct hatchery {
    bool sandboxed;
    struct pool *restocking;

    pthread_mutex_t talking; /* to the zygote */
    pid_t zygote;
    int socket;

    pthread_mutex_t mutex;
    struct egg spares[SPARES];
    size_t spare_count;
};

/* What ducklings print is logged as text, so that they cannot forge an event. */
static void *log_output(void *argument)
{
    FILE *output = argument;
    char line[2048];
    while (fgets(line, sizeof line, output)) {
        line[strcspn(line, "\n")] = '\0';
        log_warning("duckling output", "{s:s}", "text", line);
    }
    fclose(output);
    return NULL;
}

/* The zygote starts from an exec with no environment, so it inherits no secret. It gets a process
 * group of its own, so that Ctrl-C reaches the gateway alone. Returns an errno. */
static int spawn(struct hatchery *hatchery, char *program, int socket, int output)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, socket, ZYGOTE_SOCKET);
    posix_spawn_file_actions_addclosefrom_np(&actions, ZYGOTE_SOCKET + 1);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

    char *arguments[] = {program, hatchery->sandboxed ? NULL : ZYGOTE_NO_SANDBOX, NULL};
    char *environment[] = {NULL};
    int errnum =
        posix_spawn(&hatchery->zygote, program, &actions, &attributes, arguments, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return errnum;
}

static void stop_zygote(struct hatchery *hatchery)
{
    file_close(&hatchery->socket);
    if (hatchery->zygote > 0) {
        kill(hatchery->zygote, SIGKILL);
        waitpid(hatchery->zygote, NULL, 0);
    }
    hatchery->zygote = 0;
}

static bool follow_output(int *fd, struct error *err)
{
    FILE *output = fdopen(*fd, "r");
    if (!output)
        return error_set_errno(err, errno, "could not read the zygote's output");
    *fd = -1;
    if (thread_start(log_output, output, err))
        return true;
    fclose(output);
    return false;
}

static bool await_zygote(int socket, struct error *err)
{
    if (TEMP_FAILURE_RETRY(read(socket, err, sizeof *err)) != sizeof *err)
        return error_set(err, SQLSTATE_SYSTEM_ERROR, "the zygote exited while it was starting");
    return error_is(err, SQLSTATE_SUCCESS);
}

static bool start_zygote(struct hatchery *hatchery, struct error *err)
{
    char *program = install_path(ZYGOTE_PROGRAM);
    int sockets[2] = {-1, -1};
    int output[2] = {-1, -1};
    bool made = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) == 0 &&
                pipe2(output, O_CLOEXEC) == 0;
    int errnum = made ? spawn(hatchery, program, sockets[1], output[1]) : errno;
    hatchery->socket = sockets[0];
    file_close(&sockets[1]);
    file_close(&output[1]);

    bool ok = errnum == 0 ? follow_output(&output[0], err) && await_zygote(hatchery->socket, err)
                          : error_set_errno(err, errnum, "could not start \"%s\"", program);
    if (!ok)
        stop_zygote(hatchery);
    file_close(&output[0]);
    free(program);
    return ok;
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) != 0;
}

static bool ask_zygote(struct hatchery *hatchery, int control_fd, struct egg *egg,
                       struct error *err)
{
    /* The zygote speaks only when asked, so a readable socket is a closed one. */
    if (hatchery->socket < 0 || is_readable(hatchery->socket)) {
        log_warning("restarting the zygote", "{}");
        stop_zygote(hatchery);
        if (!start_zygote(hatchery, err))
            return false;
    }
    if (!socket_send(hatchery->socket, "", 1, control_fd) ||
        socket_receive(hatchery->socket, &egg->process.pid, sizeof egg->process.pid,
                       &egg->process.pidfd) <= 0)
        return error_set(err, SQLSTATE_SYSTEM_ERROR, "could not start a duckling: no zygote");
    if (egg->process.pidfd < 0)
        return error_set_errno(err, egg->process.pid < 0 ? -egg->process.pid : EMFILE,
                               "could not start a duckling");
    return true;
}

static bool lay(struct hatchery *hatchery, struct egg *egg, struct error *err)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return error_set_errno(err, errno, "could not start a duckling");

    pthread_mutex_lock(&hatchery->talking);
    bool ok = ask_zygote(hatchery, sockets[1], egg, err);
    pthread_mutex_unlock(&hatchery->talking);
    close(sockets[1]);
    egg->control_fd = sockets[0];
    if (!ok)
        file_close(&egg->control_fd);
    return ok;
}

static void discard(struct egg *egg)
{
    file_close(&egg->control_fd);
    file_close(&egg->process.pidfd);
}

/* Runs once at the start for each spare, and once for each spare that is taken. */
static void restock(void *argument)
{
    struct hatchery *hatchery = argument;
    usleep(RESTOCK_DELAY);

    struct egg egg;
    struct error err;
    if (!lay(hatchery, &egg, &err)) {
        log_error("could not keep a spare duckling", &err, "{}");
        egg = (struct egg){.process.pidfd = -1, .control_fd = -1};
    }
    pthread_mutex_lock(&hatchery->mutex);
    hatchery->spares[hatchery->spare_count++] = egg;
    pthread_mutex_unlock(&hatchery->mutex);
}

bool hatchery_take(struct hatchery *hatchery, struct egg *egg, struct error *err)
{
    pthread_mutex_lock(&hatchery->mutex);
    bool stocked = hatchery->spare_count > 0;
    if (stocked) {
        *egg = hatchery->spares[0];
        memmove(hatchery->spares, hatchery->spares + 1, --hatchery->spare_count * sizeof *egg);
    }
    pthread_mutex_unlock(&hatchery->mutex);

    if (stocked) {
        pool_run(hatchery->restocking, restock, hatchery);
        if (egg->process.pidfd >= 0 && !process_has_exited(&egg->process))
            return true;
        discard(egg);
    }
    return lay(hatchery, egg, err);
}

struct hatchery *hatchery_open(bool sandboxed, struct error *err)
{
    struct hatchery *hatchery = memory_new(1, sizeof *hatchery);
    hatchery->sandboxed = sandboxed;
    hatchery->restocking = pool_new(1);
    pthread_mutex_init(&hatchery->talking, NULL);
    pthread_mutex_init(&hatchery->mutex, NULL);
    if (!start_zygote(hatchery, err)) {
        hatchery_close(hatchery);
        return NULL;
    }
    for (size_t i = 0; i < SPARES; i++)
        pool_run(hatchery->restocking, restock, hatchery);
    return hatchery;
}

void hatchery_close(struct hatchery *hatchery)
{
    if (!hatchery)
        return;
    pool_free(hatchery->restocking);
    while (hatchery->spare_count > 0)
        discard(&hatchery->spares[--hatchery->spare_count]);
    stop_zygote(hatchery);
    free(hatchery);
}
