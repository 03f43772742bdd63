/* flock/process.h - what the kernel knows about a duckling's process, and enforces on it. None of
 * this needs the duckling's help. A process that has exited reads as 0, and ignores changes. */
#ifndef BROOD_FLOCK_PROCESS_H
#define BROOD_FLOCK_PROCESS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t pid;
    int pidfd; /* tells whether `pid` is still this process's */
};

bool process_has_exited(const struct process *process);

/* User and system time of all its threads. */
int64_t process_cpu_time(const struct process *process);

struct process_memory {
    int64_t resident; /* without mapped files, which are the page cache's */
    int64_t mapped;   /* writable and private, whether touched or not */
};

struct process_memory process_memory(const struct process *process);

/* Bounds `mapped` to that much, plus the stacks of that many threads. */
void process_limit_memory(const struct process *process, int64_t bytes, int64_t threads);

void process_limit_file_size(const struct process *process, int64_t bytes);

/* Whether this process may give others back a priority that it has taken from them. */
bool process_may_restore_priority(void);

/* Makes all its threads that much nicer than the caller. */
void process_set_niceness(const struct process *process, int niceness);

#endif
