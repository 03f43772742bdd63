#include "sandbox/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

#define TCP_BIND    1
#define TCP_CONNECT 2
#define SOCKET_TYPE 0xf /* without its flags */

/* The kernel's struct landlock_ruleset_attr, which system headers may have in an older form. */
struct ruleset {
    uint64_t file_rights;
    uint64_t network_rights;
    uint64_t scopes;
};

static long landlock_abi(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

bool sandbox_check(struct error *err)
{
    if (landlock_abi() >= 1)
        return true;
    error_set_errno(err, errno, "cannot sandbox ducklings without Landlock");
    return error_hint(err, "Use Linux 5.13 or later with Landlock enabled. If every account is "
                           "trusted with this machine, --no-sandbox runs without it.");
}

/* What the resolver and the TLS libraries load once they are used. Not all of /etc/ssl: servers
 * keep their keys there. */
static const char *const client_paths[] = {
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/etc/ld.so.cache",
    "/etc/nsswitch.conf",
    "/etc/host.conf",
    "/etc/hosts",
    "/etc/resolv.conf",
    "/etc/gai.conf",
    "/etc/ssl/openssl.cnf",
    "/etc/ssl/certs",
};

/* A path that is missing has nothing to read. */
static bool let_read(int ruleset_fd, const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    struct landlock_path_beneath_attr rule = {LANDLOCK_ACCESS_FS_READ_FILE, fd};
    bool ok = fd < 0 ||
              syscall(SYS_landlock_add_rule, ruleset_fd, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
    file_close(&fd);
    return ok;
}

/* A ruleset denies all that it handles and has no rule for. This one handles every right that the
 * kernel knows of. `authorities` is NULL unless the process is a client. */
static bool enter_landlock(const char *authorities, struct error *err)
{
    static const int file_rights_by_abi[] = {0, 13, 14, 15, 15, 16};
    long abi = MAX(landlock_abi(), 0);
    struct ruleset ruleset = {
        .file_rights = (UINT64_C(1) << file_rights_by_abi[MIN(abi, 5)]) - 1,
        .network_rights = abi >= 4 ? TCP_BIND | (authorities ? 0 : TCP_CONNECT) : 0,
        .scopes = abi >= 6 ? 3 : 0, /* abstract sockets and signals */
    };
    int fd = (int)syscall(SYS_landlock_create_ruleset, &ruleset, sizeof ruleset, 0);
    bool ok = fd >= 0 && (!authorities || let_read(fd, authorities));
    for (size_t i = 0; ok && authorities && i < COUNT_OF(client_paths); i++)
        ok = let_read(fd, client_paths[i]);
    ok = (ok && syscall(SYS_landlock_restrict_self, fd, 0) == 0) ||
         error_set_errno(err, errno, "could not enter Landlock");
    file_close(&fd);
    return ok;
}

/* clang-format off */
static const int allowed_calls[] = {
    /* descriptors that the process has */
    SCMP_SYS(read), SCMP_SYS(readv), SCMP_SYS(pread64), SCMP_SYS(preadv), SCMP_SYS(write),
    SCMP_SYS(writev), SCMP_SYS(pwrite64), SCMP_SYS(pwritev), SCMP_SYS(lseek), SCMP_SYS(fstat),
    SCMP_SYS(fsync), SCMP_SYS(fdatasync), SCMP_SYS(ftruncate), SCMP_SYS(fallocate),
    SCMP_SYS(fadvise64), SCMP_SYS(sync_file_range), SCMP_SYS(close), SCMP_SYS(dup),
    SCMP_SYS(poll), SCMP_SYS(ppoll), SCMP_SYS(sendmsg), SCMP_SYS(sendto), SCMP_SYS(recvmsg),
    SCMP_SYS(recvfrom), SCMP_SYS(shutdown), SCMP_SYS(setsockopt),
    /* memory */
    SCMP_SYS(mmap), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(mprotect), SCMP_SYS(madvise),
    SCMP_SYS(brk), SCMP_SYS(membarrier),
    /* threads and signals */
    SCMP_SYS(futex), SCMP_SYS(set_robust_list), SCMP_SYS(rseq), SCMP_SYS(sched_yield),
    SCMP_SYS(sched_getaffinity), SCMP_SYS(getcpu), SCMP_SYS(getpid), SCMP_SYS(gettid),
    SCMP_SYS(exit), SCMP_SYS(exit_group), SCMP_SYS(rt_sigaction), SCMP_SYS(rt_sigprocmask),
    SCMP_SYS(rt_sigreturn), SCMP_SYS(sigaltstack), SCMP_SYS(restart_syscall),
    /* time and chance */
    SCMP_SYS(clock_gettime), SCMP_SYS(clock_getres), SCMP_SYS(gettimeofday), SCMP_SYS(nanosleep),
    SCMP_SYS(clock_nanosleep), SCMP_SYS(getrusage), SCMP_SYS(sysinfo), SCMP_SYS(getrandom),
};

static const int client_calls[] = {
    SCMP_SYS(connect), SCMP_SYS(getsockopt), SCMP_SYS(getsockname), SCMP_SYS(getpeername),
    SCMP_SYS(sendmmsg), SCMP_SYS(pipe2), SCMP_SYS(eventfd2), SCMP_SYS(newfstatat), SCMP_SYS(uname),
    SCMP_SYS(getuid), SCMP_SYS(geteuid), SCMP_SYS(getgid), SCMP_SYS(getegid),
    SCMP_SYS(rt_sigpending), SCMP_SYS(rt_sigtimedwait),
};
/* clang-format on */

struct guarded_call {
    int call;
    struct scmp_arg_cmp only_if;
};

/* These return 0, or a negated errno. */

static int allow(scmp_filter_ctx filter, const int *calls, size_t count,
                 const struct guarded_call *guarded, size_t guarded_count)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, calls[i], 0);
    for (size_t i = 0; status == 0 && i < guarded_count; i++)
        status = seccomp_rule_add(filter, SCMP_ACT_ALLOW, guarded[i].call, 1, guarded[i].only_if);
    return status;
}

static int allow_computing(scmp_filter_ctx filter)
{
    const struct guarded_call guarded[] = {
        {SCMP_SYS(clone), SCMP_A0(SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD)},
        {SCMP_SYS(tgkill), SCMP_A0(SCMP_CMP_EQ, (scmp_datum_t)getpid())},
        {SCMP_SYS(prlimit64), SCMP_A2(SCMP_CMP_EQ, 0)},              /* to read a limit */
        {SCMP_SYS(newfstatat), SCMP_A3(SCMP_CMP_EQ, AT_EMPTY_PATH)}, /* which is glibc's fstat() */
        {SCMP_SYS(fcntl), SCMP_A1(SCMP_CMP_LE, F_SETLKW)}, /* not F_SETOWN, which sends signals */
    };

    /* A filter cannot see the flags of clone3(). On ENOSYS, glibc uses clone(). */
    int status = seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    return status
               ? status
               : allow(filter, allowed_calls, COUNT_OF(allowed_calls), guarded, COUNT_OF(guarded));
}

/* No Unix socket that could be given an address: the machine's services trust their callers' user.
 * Landlock before its third version would let O_TRUNC through. */
static int allow_connecting(scmp_filter_ctx filter)
{
    const struct guarded_call guarded[] = {
        {SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, AF_INET)},
        {SCMP_SYS(socket), SCMP_A0(SCMP_CMP_EQ, AF_INET6)},
        {SCMP_SYS(socketpair), SCMP_A1(SCMP_CMP_MASKED_EQ, SOCKET_TYPE, SOCK_STREAM)},
        {SCMP_SYS(ioctl), SCMP_A1(SCMP_CMP_EQ, FIONREAD)},
        {SCMP_SYS(openat), SCMP_A2(SCMP_CMP_MASKED_EQ, O_ACCMODE | O_CREAT | O_TRUNC, O_RDONLY)},
    };
    return allow(filter, client_calls, COUNT_OF(client_calls), guarded, COUNT_OF(guarded));
}

static bool enter_seccomp(bool is_client, struct error *err)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EACCES));
    int status = filter ? allow_computing(filter) : -ENOMEM;
    if (status == 0 && is_client)
        status = allow_connecting(filter);
    if (status == 0)
        status = seccomp_load(filter);
    seccomp_release(filter);
    return status == 0 || error_set_errno(err, -status, "could not load the seccomp filter");
}

static bool enter(const char *authorities, struct error *err)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0)
        return error_set_errno(err, errno, "could not drop privileges");
    return enter_landlock(authorities, err) && enter_seccomp(authorities != NULL, err);
}

bool sandbox_enter(struct error *err)
{
    return enter(NULL, err);
}

bool sandbox_enter_as_client(const char *authorities, struct error *err)
{
    return enter(authorities, err);
}
