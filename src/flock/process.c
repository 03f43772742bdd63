#include "flock/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"

bool process_has_exited(const struct process *process)
{
    return poll(&(struct pollfd){.fd = process->pidfd, .events = POLLIN}, 1, 0) != 0;
}

int64_t process_cpu_time(const struct process *process)
{
    clockid_t clock;
    int64_t time = clock_getcpuclockid(process->pid, &clock) == 0 ? clock_cpu(clock) : 0;
    return process_has_exited(process) ? 0 : time;
}

struct process_memory process_memory(const struct process *process)
{
    enum {
        SIZE,
        RESIDENT,
        SHARED,
        TEXT,
        LIBRARIES,
        DATA,
        FIELDS
    };
    int64_t pages[FIELDS] = {0};
    char path[32];
    struct buffer text = {0};
    struct error gone;
    text_write(path, sizeof path, "/proc/%d/statm", process->pid);
    if (file_read(AT_FDCWD, path, &text, &gone) && !process_has_exited(process)) {
        char *next = buffer_text(&text);
        for (size_t i = 0; i < FIELDS; i++)
            pages[i] = strtoll(next, &next, 10);
    }
    buffer_free(&text);
    int64_t page = sysconf(_SC_PAGESIZE);
    return (struct process_memory){(pages[RESIDENT] - pages[SHARED]) * page, pages[DATA] * page};
}

/* The hard limit stays, so that this one can rise again. The sandbox forbids the duckling that. */
static void limit(const struct process *process, int resource, int64_t value)
{
    struct rlimit limit;
    if (process_has_exited(process) || getrlimit(resource, &limit) != 0)
        return;
    limit.rlim_cur = MIN((rlim_t)value, limit.rlim_max);
    prlimit(process->pid, resource, &limit, NULL);
}

void process_limit_memory(const struct process *process, int64_t bytes, int64_t threads)
{
    pthread_attr_t defaults; /* which the duckling has inherited */
    size_t stack = 0;
    pthread_attr_init(&defaults);
    pthread_attr_getstacksize(&defaults, &stack);
    pthread_attr_destroy(&defaults);
    limit(process, RLIMIT_DATA, bytes + threads * (int64_t)stack);
}

void process_limit_file_size(const struct process *process, int64_t bytes)
{
    limit(process, RLIMIT_FSIZE, bytes);
}

/* Niceness belongs to a thread, so a failure here spoils only this one. */
static void *try_restoring(void *works)
{
    int own = getpriority(PRIO_PROCESS, 0);
    *(bool *)works =
        setpriority(PRIO_PROCESS, 0, own + 1) == 0 && setpriority(PRIO_PROCESS, 0, own) == 0;
    return NULL;
}

bool process_may_restore_priority(void)
{
    bool works = false;
    pthread_t thread;
    if (pthread_create(&thread, NULL, try_restoring, &works) == 0)
        pthread_join(thread, NULL);
    return works;
}

void process_set_niceness(const struct process *process, int niceness)
{
    char path[32];
    text_write(path, sizeof path, "/proc/%d/task", process->pid);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    int own = getpriority(PRIO_PROCESS, 0);
    int64_t thread;
    bool is_ours = !process_has_exited(process);
    for (const struct dirent *entry; is_ours && (entry = readdir(threads));) {
        if (text_to_integer(entry->d_name, &thread))
            setpriority(PRIO_PROCESS, (id_t)thread, own + niceness);
    }
    closedir(threads);
}
