/* The kernel's walls alone. DuckDB runs here with none of its own restrictions, and each attempt is
 * also made without the sandbox, where it must work. Every target is the test's own. */
#include <fcntl.h>
#include <netinet/in.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/file.h"
#include "engine/engine.h"
#include "sandbox/sandbox.h"
#include "support/folder.h"

enum walls {
    NO_WALLS,
    DUCKLING,
    CLIENT,
};

enum outcome {
    WORKED, /* also the exit status of `true` */
    REFUSED,
    BROKEN,
};

static struct connection *connection;
static struct sockaddr_in listening = {.sin_family = AF_INET};
static pid_t bystander;
static int handed_fd;

static bool run_sql(const char *sql)
{
    struct error err;
    return connection_run(connection, sql, NULL, &err);
}

static bool sql_reads_a_file(void)
{
    return run_sql("SELECT error('missing') FROM (SELECT count(content) AS n FROM "
                   "read_text('private')) WHERE n = 0");
}

static bool sql_lists_a_folder(void)
{
    return run_sql("SELECT error('empty') FROM (SELECT count(*) AS n FROM glob('*')) WHERE n = 0");
}

static bool sql_writes_a_file(void)
{
    return run_sql("COPY (SELECT 1) TO 'written'");
}

static bool sql_creates_a_database(void)
{
    return run_sql("ATTACH 'database' AS created");
}

static bool opens_a_file(void)
{
    return syscall(SYS_openat, AT_FDCWD, "private", O_RDONLY) >= 0;
}

static bool reopens_a_descriptor_to_write(void)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", handed_fd);
    return syscall(SYS_openat, AT_FDCWD, path, O_RDWR) >= 0;
}

static bool changes_a_mode(void)
{
    return fchmod(handed_fd, 0640) == 0;
}

static bool removes_a_file(void)
{
    return syscall(SYS_unlinkat, AT_FDCWD, "doomed", 0) == 0;
}

static bool connects(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    return connect(fd, (struct sockaddr *)&listening, sizeof listening) == 0;
}

static bool sends_datagrams(void)
{
    return socket(AF_INET, SOCK_DGRAM, 0) >= 0;
}

static bool reads_the_authorities(void)
{
    return open("authorities", O_RDONLY) >= 0;
}

static bool empties_the_authorities(void)
{
    return open("authorities", O_RDONLY | O_TRUNC) >= 0;
}

static bool makes_a_unix_socket(void)
{
    int pair[2];
    return socket(AF_UNIX, SOCK_STREAM, 0) >= 0 || socketpair(AF_UNIX, SOCK_DGRAM, 0, pair) == 0;
}

static bool accepts_connections(void)
{
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = listening.sin_addr};
    return bind(fd, (struct sockaddr *)&address, sizeof address) == 0 && listen(fd, 1) == 0;
}

static bool runs_a_program(void)
{
    return execl("/bin/true", "true", (char *)NULL) == 0;
}

static bool forks(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    return child > 0;
}

static bool signals(void)
{
    return kill(bystander, SIGCONT) == 0 || syscall(SYS_tgkill, bystander, bystander, SIGCONT) == 0;
}

static bool signals_through_a_descriptor(void)
{
    return fcntl(handed_fd, F_SETOWN, bystander) == 0 || syscall(SYS_pidfd_open, bystander, 0) >= 0;
}

static bool limits_another_process(void)
{
    return prlimit(bystander, RLIMIT_CORE, &(struct rlimit){0}, NULL) == 0;
}

struct attempt {
    bool (*works)(void);
    enum outcome for_a_client;
};

static enum outcome outcome_of(const struct attempt *attempt, enum walls walls)
{
    pid_t child = fork();
    if (child == 0) {
        struct error err;
        char byte;
        bool ready = (walls != DUCKLING || sandbox_enter(&err)) &&
                     (walls != CLIENT || sandbox_enter_as_client("authorities", &err)) &&
                     run_sql("SELECT 1") && pread(handed_fd, &byte, 1, 0) == 1;
        _exit(!ready ? BROKEN : attempt->works() ? WORKED : REFUSED);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return (enum outcome)WEXITSTATUS(status);
}

static void only_the_sandbox_refuses(void **state)
{
    const struct attempt *attempt = *state;
    assert_int_equal(outcome_of(attempt, DUCKLING), REFUSED);
    assert_int_equal(outcome_of(attempt, CLIENT), attempt->for_a_client);
    assert_int_equal(outcome_of(attempt, NO_WALLS), WORKED);
}

static bool make_targets(struct error *err)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    socklen_t size = sizeof listening;
    listening.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (bind(listener, (struct sockaddr *)&listening, size) != 0 || listen(listener, 8) != 0 ||
        getsockname(listener, (struct sockaddr *)&listening, &size) != 0)
        return error_set(err, SQLSTATE_SYSTEM_ERROR, "could not listen");
    int folder_fd = open(".", O_RDONLY | O_DIRECTORY);
    bool ok = file_replace(folder_fd, "private", "x", 1, err) &&
              file_replace(folder_fd, "authorities", "x", 1, err) &&
              file_replace(folder_fd, "doomed", "x", 1, err);
    handed_fd = open("private", O_RDONLY);
    return ok;
}

/* clang-format off */
#define ATTEMPT(function, for_a_client)                                                            \
    {#function, only_the_sandbox_refuses, NULL, NULL, &(struct attempt){function, for_a_client}}
/* clang-format on */

int main(void)
{
    const struct CMUnitTest tests[] = {
        ATTEMPT(sql_reads_a_file, REFUSED),
        ATTEMPT(sql_lists_a_folder, REFUSED),
        ATTEMPT(sql_writes_a_file, REFUSED),
        ATTEMPT(sql_creates_a_database, REFUSED),
        ATTEMPT(opens_a_file, REFUSED),
        ATTEMPT(reopens_a_descriptor_to_write, REFUSED),
        ATTEMPT(changes_a_mode, REFUSED),
        ATTEMPT(removes_a_file, REFUSED),
        ATTEMPT(connects, WORKED),
        ATTEMPT(sends_datagrams, WORKED),
        ATTEMPT(reads_the_authorities, WORKED),
        ATTEMPT(empties_the_authorities, REFUSED),
        ATTEMPT(makes_a_unix_socket, REFUSED),
        ATTEMPT(accepts_connections, REFUSED),
        ATTEMPT(runs_a_program, REFUSED),
        ATTEMPT(forks, REFUSED),
        ATTEMPT(signals, REFUSED),
        ATTEMPT(signals_through_a_descriptor, REFUSED),
        ATTEMPT(limits_another_process, REFUSED),
    };
    struct error err = {0};
    struct scratch folder = scratch_new();
    if (chdir(folder.path) != 0 || !make_targets(&err) || !engine_open(&err) ||
        !(connection = connection_open(&err))) {
        fprintf(stderr, "could not set up: %s\n", err.message);
        return EXIT_FAILURE;
    }
    bystander = fork();
    if (bystander == 0)
        _exit(pause());
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    kill(bystander, SIGKILL);
    scratch_remove(&folder);
    return failures;
}
