#include "flock/cgroup.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

static bool set(int group, const char *name, const char *value, struct error *err)
{
    int fd = openat(group, name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 && file_write_all(fd, value, strlen(value))) ||
              error_set_errno(err, errno, "could not write cgroup file \"%s\"", name);
    file_close(&fd);
    return ok;
}

static bool set_number(int group, const char *name, int64_t number, struct error *err)
{
    char value[24];
    text_write(value, sizeof value, "%" PRId64 "\n", number);
    return set(group, name, value, err);
}

int cgroup_open(const char *path, int64_t memory, struct error *err)
{
    int ducklings = -1;
    int root = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool ok = root >= 0 || error_set_errno(err, errno, "could not open cgroup \"%s\"", path);
    ok = ok && set(root, "cgroup.subtree_control", "+cpu +memory\n", err) &&
         (ducklings = file_open_folder(root, "ducklings", err)) >= 0 &&
         set(ducklings, "cgroup.subtree_control", "+cpu\n", err) &&
         set_number(ducklings, "memory.max", memory, err);
    if (!ok) {
        error_hint(err, "--cgroup needs a cgroup v2 that this user may write, with the cpu and "
                        "memory controllers and no process of its own.");
        file_close(&ducklings);
    }
    file_close(&root);
    return ducklings;
}

void cgroup_enter(int ducklings, const char *party, pid_t pid)
{
    struct error err;
    int group = file_open_folder(ducklings, party, &err);
    if (group < 0 || !set_number(group, "cgroup.procs", pid, &err))
        log_error("could not move a duckling to its cgroup", &err, "{s:i}", "pid", pid);
    file_close(&group);
}

void cgroup_leave(int ducklings, const char *party)
{
    unlinkat(ducklings, party, AT_REMOVEDIR);
}
