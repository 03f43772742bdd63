#include "duckling/zygote.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "duckling/control.h"
#include "duckling/setup.h"
#include "ipc/socket.h"
#include "ipc/zygote.h"
#include "sandbox/sandbox.h"

/* When the machine runs out of memory, the kernel should end any duckling before the gateway. */
static void volunteer_for_oom_killer(void)
{
    int fd = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (fd < 0 || !file_write_all(fd, "900", 3))
        perror("could not set oom_score_adj");
    file_close(&fd);
}

static _Noreturn void become_duckling(pid_t zygote, int control_fd, bool sandboxed)
{
    struct error err;
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != zygote)
        _exit(EXIT_FAILURE);
    volunteer_for_oom_killer();
    if (!sandboxed || sandbox_enter(&err))
        control_serve(control_fd, &err);
    fprintf(stderr, "could not start: %s\n", err.message);
    _exit(EXIT_FAILURE);
}

/* Returns false when the gateway has gone. */
static bool answer_request(int children_fd, bool sandboxed)
{
    char byte;
    int control_fd;
    if (socket_receive(ZYGOTE_SOCKET, &byte, 1, &control_fd) <= 0)
        return false;

    pid_t zygote = getpid();
    pid_t child = fork();
    if (child == 0) {
        close(ZYGOTE_SOCKET);
        close(children_fd);
        become_duckling(zygote, control_fd, sandboxed);
    }
    /* The child is not reaped before this, so the pid cannot be another's yet. */
    int pidfd = child > 0 ? (int)syscall(SYS_pidfd_open, child, 0) : -1;
    if (pidfd < 0)
        child = -errno;
    bool ok = socket_send(ZYGOTE_SOCKET, &child, sizeof child, pidfd);
    file_close(&pidfd);
    file_close(&control_fd);
    return ok;
}

/* SIGKILL is how the gateway ends a duckling. */
static void reap(int children_fd)
{
    struct signalfd_siginfo notice;
    if (read(children_fd, &notice, sizeof notice) < 0)
        return;
    int status;
    for (pid_t child; (child = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
            fprintf(stderr, "duckling %d crashed with signal %d\n", child, WTERMSIG(status));
    }
}

/* A service manager may signal every process at once, but it is the gateway that stops these. */
static int take_signals(void)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(SIG_SETMASK, &children, NULL);
    signal(SIGTERM, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* the write fails instead */
    return signalfd(-1, &children, SFD_CLOEXEC);
}

int zygote_run(bool sandboxed)
{
    int children_fd = take_signals();
    struct error outcome = {0};
    bool ready = (!sandboxed || sandbox_check(&outcome)) && setup_zygote(&outcome);
    if (ready)
        error_set(&outcome, SQLSTATE_SUCCESS, "ready");
    if (!socket_send(ZYGOTE_SOCKET, &outcome, sizeof outcome, -1) || !ready)
        return EXIT_FAILURE;

    for (;;) {
        struct pollfd events[] = {{ZYGOTE_SOCKET, POLLIN, 0}, {children_fd, POLLIN, 0}};
        poll(events, COUNT_OF(events), -1);
        if (events[1].revents)
            reap(children_fd);
        if (events[0].revents && !answer_request(children_fd, sandboxed))
            return EXIT_SUCCESS;
    }
}
