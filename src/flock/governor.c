#include "flock/governor.h"

#include <uthash.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/config.h"
#include "flock/admission.h"
#include "flock/cgroup.h"

/* DuckDB's memory_limit leaves out much: strings in flight, the catalog, the allocator's slack. The
 * kernel's limit is there for what runs away, so it is twice that and this much more. */
#define MEMORY_SLACK (1024 * (int64_t)MIB)

#define HELPER_THREADS 64 /* of a duckling, for the gateway's orders */
#define SESSION_STEP   16

/* No file of a duckling is larger than its spill, bar a segment or WAL of one huge load. */
#define LEAST_FILE_LIMIT (1024 * (int64_t)1024 * (int64_t)MIB)

/* An idle duckling that uses more drops its caches when memory is short. */
#define WORTH_SHRINKING (256 * (int64_t)MIB)

struct subject {
    struct duckling *duckling;
    struct member *member;
    char party[ID_LENGTH + sizeof ".rw"];
    int64_t memory_limit; /* the kernel's, without stacks */
    size_t sessions;      /* that it has room for */
    int64_t weighed_at;   /* its CPU time then */
    int64_t resident;
    int64_t shrunk_to; /* what it kept when it was last asked to shrink */
    int niceness;
    bool in_cgroup;
    UT_hash_handle hh;
};

struct governor {
    const struct config *config;
    struct resources machine;
    int cgroup; /* or -1 */
    bool sets_priorities;

    pthread_mutex_t mutex;
    struct admission *admission;
    struct subject *subjects;
};

struct governor *governor_open(const struct config *config, struct error *err)
{
    struct resources machine;
    int cgroup = -1;
    if (!resources_of_machine(config, &machine, err) ||
        (config->cgroup && (cgroup = cgroup_open(config->cgroup, machine.memory, err)) < 0))
        return NULL;
    int64_t slots = config->max_running ? config->max_running : 2 * machine.threads;
    struct governor *governor = memory_new(1, sizeof *governor);
    *governor = (struct governor){
        .config = config,
        .machine = machine,
        .cgroup = cgroup,
        .sets_priorities = cgroup < 0 && process_may_restore_priority(),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .admission = admission_new((size_t)slots, machine.memory),
    };
    return governor;
}

void governor_close(struct governor *governor)
{
    if (!governor)
        return;
    admission_free(governor->admission);
    file_close(&governor->cgroup);
    free(governor);
}

struct resources governor_resources(const struct governor *governor, const struct size *size)
{
    return resources_share(&governor->machine, size_share(size, governor->config));
}

/* Returns NULL if the duckling has been dismissed. */
static struct subject *lock_subject(struct governor *governor, const struct duckling *duckling)
{
    struct subject *subject;
    pthread_mutex_lock(&governor->mutex);
    HASH_FIND_PTR(governor->subjects, &duckling, subject);
    return subject;
}

/* Orders are sent unlocked, so that a duckling that does not read cannot hold up the others. */
static void decide_and_unlock(struct governor *governor)
{
    struct buffer list = {0};
    admission_decide(governor->admission, clock_steady(), &list);
    const struct turn_order *orders = (const void *)list.data;
    size_t count = list.length / sizeof *orders;
    for (size_t i = 0; i < count; i++)
        duckling_retain(orders[i].owner);
    pthread_mutex_unlock(&governor->mutex);

    for (size_t i = 0; i < count; i++) {
        duckling_notify(orders[i].owner, "turn",
                        message_pack("{s:I, s:I, s:I}", "turn", (json_int_t)orders[i].turn,
                                     "memory", (json_int_t)orders[i].memory, "recalled",
                                     (json_int_t)orders[i].recalled));
        duckling_release(orders[i].owner);
    }
    buffer_free(&list);
}

void governor_enroll(struct governor *governor, struct duckling *duckling)
{
    const struct process *process = duckling_process(duckling);
    const struct scope *scope = duckling_scope(duckling);
    struct resources resources = governor_resources(governor, duckling_size(duckling));
    struct subject *subject = memory_new(1, sizeof *subject);
    subject->duckling = duckling;
    text_write(subject->party, sizeof subject->party, "%s.%s", scope->account_id.text,
               scope->read_scaling ? "rs" : "rw");

    /* What is mapped already may be vast: a sanitizer's shadow memory counts. */
    subject->memory_limit = process_memory(process).mapped + 2 * resources.memory + MEMORY_SLACK;
    process_limit_file_size(process, MAX(resources.spill, LEAST_FILE_LIMIT));

    pthread_mutex_lock(&governor->mutex);
    subject->member =
        admission_join(governor->admission, subject->party, resources.memory, duckling);
    HASH_ADD_PTR(governor->subjects, duckling, subject);
    pthread_mutex_unlock(&governor->mutex);
}

void governor_dismiss(struct governor *governor, struct duckling *duckling)
{
    struct subject *subject = lock_subject(governor, duckling);
    HASH_DEL(governor->subjects, subject);
    admission_leave(governor->admission, subject->member);
    decide_and_unlock(governor);
    if (subject->in_cgroup)
        cgroup_leave(governor->cgroup, subject->party);
    free(subject);
}

void governor_allow_sessions(struct governor *governor, struct duckling *duckling, size_t count)
{
    struct subject *subject = lock_subject(governor, duckling);
    if (subject && count > subject->sessions) {
        subject->sessions = count + SESSION_STEP;
        int64_t threads = (int64_t)subject->sessions + governor->machine.threads + HELPER_THREADS;
        process_limit_memory(duckling_process(duckling), subject->memory_limit, threads);
    }
    pthread_mutex_unlock(&governor->mutex);
}

bool governor_serve(struct governor *governor, struct duckling *duckling, struct frame *request)
{
    if (!text_equal(request->verb, "turns"))
        return false;
    struct member *member = lock_subject(governor, duckling)->member;
    admission_return(governor->admission, member, field_integer(request->message.body, "returns"));
    if (field_flag(request->message.body, "asks"))
        admission_ask(governor->admission, member, clock_steady());
    decide_and_unlock(governor);
    duckling_answer(duckling, request, MESSAGE_EMPTY, NULL);
    return true;
}

int64_t governor_resident(struct governor *governor, const struct duckling *duckling)
{
    const struct subject *subject = lock_subject(governor, duckling);
    int64_t resident = subject ? subject->resident : 0;
    pthread_mutex_unlock(&governor->mutex);
    return resident;
}

struct ducklings governor_ducklings(struct governor *governor)
{
    pthread_mutex_lock(&governor->mutex);
    struct ducklings all = {memory_new(HASH_COUNT(governor->subjects), sizeof(struct duckling *)),
                            0};
    for (struct subject *subject = governor->subjects; subject; subject = subject->hh.next)
        all.items[all.count++] = duckling_retain(subject->duckling);
    pthread_mutex_unlock(&governor->mutex);
    return all;
}

/* Each step of niceness divides a thread's weight by 1.25. So the statements of a party weigh as
 * much together as another's single one. */
static int niceness_for(size_t turns)
{
    int niceness = 0;
    for (double weight = (double)turns; weight > 1.1; weight /= 1.25) /* NOLINT: no drift matters */
        niceness++;
    return niceness;
}

/* Decides under the lock, and returns the subject as it was before. */
static struct subject review(struct governor *governor, struct subject *subject, bool *shrinks)
{
    struct subject before = *subject;
    *shrinks = admission_spare_memory(governor->admission) < governor->machine.memory / 4 &&
               !member_is_working(subject->member) &&
               subject->resident > subject->shrunk_to + WORTH_SHRINKING;
    subject->shrunk_to = *shrinks ? subject->resident : MIN(subject->shrunk_to, subject->resident);
    if (governor->sets_priorities)
        subject->niceness = niceness_for(admission_crowding(governor->admission, subject->member));
    subject->in_cgroup = governor->cgroup >= 0;
    return before;
}

static void weigh(struct governor *governor, struct duckling *duckling, int64_t cpu_time)
{
    int64_t resident = process_memory(duckling_process(duckling)).resident;
    struct subject *subject = lock_subject(governor, duckling);
    if (subject) {
        subject->weighed_at = cpu_time;
        subject->resident = resident;
        admission_weigh(governor->admission, subject->member, resident);
    }
    pthread_mutex_unlock(&governor->mutex);
}

static void govern(struct governor *governor, struct duckling *duckling)
{
    bool shrinks = false;
    struct subject *subject = lock_subject(governor, duckling);
    struct subject before = subject ? review(governor, subject, &shrinks) : (struct subject){0};
    struct subject after = subject ? *subject : before;
    pthread_mutex_unlock(&governor->mutex);

    if (after.niceness != before.niceness)
        process_set_niceness(duckling_process(duckling), after.niceness);
    if (after.in_cgroup != before.in_cgroup && !process_has_exited(duckling_process(duckling)))
        cgroup_enter(governor->cgroup, after.party, duckling_process(duckling)->pid);
    if (shrinks)
        duckling_notify(duckling, "shrink", MESSAGE_EMPTY);
    int64_t cpu_time = duckling_work(duckling).cpu_time;
    if (cpu_time != before.weighed_at)
        weigh(governor, duckling, cpu_time);
}

int64_t governor_tick(struct governor *governor)
{
    struct ducklings all = governor_ducklings(governor);
    for (size_t i = 0; i < all.count; i++)
        govern(governor, all.items[i]);
    ducklings_free(&all);
    pthread_mutex_lock(&governor->mutex);
    int64_t shortfall = admission_shortfall(governor->admission);
    decide_and_unlock(governor);
    return shortfall;
}
