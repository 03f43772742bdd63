#include "flock/duckling.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "ipc/channel.h"

#define ORDER_TIMEOUT (10 * SECOND)
#define MOST_REQUESTS 128

struct duckling {
    atomic_int references;
    atomic_int requests;
    atomic_bool dead;
    _Atomic uint64_t definitions_version;
    struct scope scope;
    char *name;
    char *account;
    const struct size *size;
    struct process process;
    struct channel *channel;
    const struct duckling_handler *handler;
    void *context;
    int64_t hatched_at;
    int64_t unbilled_cpu_time; /* what it used as a spare */

    pthread_mutex_t mutex; /* for the rest */
    struct work work;
    struct work billed;
};

struct duckling *duckling_retain(struct duckling *duckling)
{
    duckling->references++;
    return duckling;
}

void duckling_release(struct duckling *duckling)
{
    if (!duckling || --duckling->references > 0)
        return;
    channel_free(duckling->channel);
    close(duckling->process.pidfd);
    json_decref(duckling->scope.databases);
    free(duckling->account);
    free(duckling->name);
    free(duckling);
}

const struct scope *duckling_scope(const struct duckling *duckling)
{
    return &duckling->scope;
}

const char *duckling_name(const struct duckling *duckling)
{
    return duckling->name;
}

const char *duckling_account(const struct duckling *duckling)
{
    return duckling->account;
}

const struct size *duckling_size(const struct duckling *duckling)
{
    return duckling->size;
}

const struct process *duckling_process(const struct duckling *duckling)
{
    return &duckling->process;
}

void duckling_note_work(struct duckling *duckling, int64_t statements, int64_t cache_hits,
                        int64_t lag)
{
    pthread_mutex_lock(&duckling->mutex);
    duckling->work.statements += statements;
    duckling->work.cache_hits += cache_hits;
    duckling->work.lag = lag;
    pthread_mutex_unlock(&duckling->mutex);
}

/* The kernel forgets a process that has exited, so the last reading stays. */
static void lock_and_measure(struct duckling *duckling)
{
    int64_t cpu_time = process_cpu_time(&duckling->process);
    pthread_mutex_lock(&duckling->mutex);
    duckling->work.cpu_time = MAX(duckling->work.cpu_time, cpu_time - duckling->unbilled_cpu_time);
    if (cpu_time > 0)
        duckling->work.uptime = clock_steady() - duckling->hatched_at;
}

struct work duckling_work(struct duckling *duckling)
{
    lock_and_measure(duckling);
    struct work work = duckling->work;
    pthread_mutex_unlock(&duckling->mutex);
    return work;
}

struct work duckling_bill(struct duckling *duckling)
{
    lock_and_measure(duckling);
    struct work now = duckling->work;
    struct work before = duckling->billed;
    duckling->billed = now;
    pthread_mutex_unlock(&duckling->mutex);
    return (struct work){now.cpu_time - before.cpu_time, now.uptime - before.uptime,
                         now.statements - before.statements, now.cache_hits - before.cache_hits,
                         now.lag};
}

int64_t duckling_unbilled_time(struct duckling *duckling)
{
    pthread_mutex_lock(&duckling->mutex);
    int64_t time = duckling->work.uptime - duckling->billed.uptime;
    pthread_mutex_unlock(&duckling->mutex);
    return time;
}

uint64_t duckling_definitions_version(const struct duckling *duckling)
{
    return duckling->definitions_version;
}

void duckling_note_definitions(struct duckling *duckling, uint64_t version)
{
    duckling->definitions_version = version;
}

bool duckling_is_dead(const struct duckling *duckling)
{
    return duckling->dead;
}

void duckling_kill(struct duckling *duckling)
{
    duckling_work(duckling); /* while it can still be measured */
    syscall(SYS_pidfd_send_signal, duckling->process.pidfd, SIGKILL, NULL, 0);
    struct pollfd exited = {.fd = duckling->process.pidfd, .events = POLLIN};
    TEMP_FAILURE_RETRY(poll(&exited, 1, -1));
}

static void on_request(void *context, struct frame *request)
{
    struct duckling *duckling = context;
    duckling->handler->received(duckling->context, duckling, request);
}

static void on_closed(void *context)
{
    struct duckling *duckling = context;
    duckling_kill(duckling);
    duckling->dead = true;
    metric_add(METRIC_DUCKLINGS, -1);
    log_info("duckling stopped", "{s:s, s:i}", "duckling", duckling->name, "pid",
             duckling->process.pid);
    duckling->handler->died(duckling->context, duckling);
    duckling_release(duckling);
}

static struct message describe(const struct calling *calling)
{
    const struct resources *resources = &calling->resources;
    return message_pack("{s:s, s:s, s:b, s:b, s:I, s:I, s:I, s:I}", "account", calling->account,
                        "name", calling->name, "read_only", calling->scope->read_scaling,
                        "saas_mode", calling->scope->saas_mode, "threads",
                        (json_int_t)resources->threads, "memory", (json_int_t)resources->memory,
                        "spill", (json_int_t)resources->spill, "queue_timeout",
                        (json_int_t)calling->queue_timeout);
}

struct duckling *duckling_hatch(struct egg egg, const struct calling *calling)
{
    struct duckling *duckling = memory_new(1, sizeof *duckling);
    *duckling = (struct duckling){
        .references = 1,
        .scope = *calling->scope,
        .definitions_version = 1,
        .name = text_copy(calling->name),
        .account = text_copy(calling->account),
        .size = calling->size,
        .process = egg.process,
        .channel = channel_new(egg.control_fd),
        .hatched_at = clock_steady(),
        .unbilled_cpu_time = process_cpu_time(&egg.process),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
    };
    json_incref(calling->scope->databases);
    duckling_notify(duckling, "hatch", describe(calling));
    return duckling;
}

bool duckling_start(struct duckling *duckling, const struct duckling_handler *handler,
                    void *context, struct error *err)
{
    static const struct channel_handler reader = {.received = on_request, .closed = on_closed};
    duckling->handler = handler;
    duckling->context = context;
    duckling->references++; /* the reading thread's */
    if (!channel_start(duckling->channel, &reader, duckling, err)) {
        duckling->references--;
        return false;
    }
    metric_add(METRIC_DUCKLINGS, 1);
    log_info("duckling started", "{s:s, s:i}", "duckling", duckling->name, "pid",
             duckling->process.pid);
    return true;
}

void duckling_notify(struct duckling *duckling, const char *verb, struct message message)
{
    channel_notify(duckling->channel, verb, message);
}

bool duckling_call(struct duckling *duckling, const char *verb, struct message message,
                   int64_t timeout, struct message *reply, struct error *err)
{
    bool ok = channel_call(duckling->channel, verb, message, timeout, reply, err);
    if (!ok && error_is(err, SQLSTATE_CRASH_SHUTDOWN))
        duckling_kill(duckling);
    return ok;
}

void duckling_answer(struct duckling *duckling, struct frame *request, struct message reply,
                     const struct error *err)
{
    channel_answer(duckling->channel, request, reply, err);
}

void duckling_order(struct duckling *duckling, const char *verb, struct message message)
{
    struct error err;
    if (duckling_call(duckling, verb, message, ORDER_TIMEOUT, NULL, &err) ||
        error_is(&err, SQLSTATE_CRASH_SHUTDOWN))
        return;
    log_error("duckling failed an order", &err, "{s:s, s:s}", "duckling", duckling->name, "order",
              verb);
    duckling_kill(duckling);
}

bool duckling_begin_request(struct duckling *duckling)
{
    if (++duckling->requests <= MOST_REQUESTS)
        return true;
    duckling->requests--;
    return false;
}

void duckling_end_request(struct duckling *duckling)
{
    duckling->requests--;
}

void ducklings_add(struct ducklings *set, struct duckling *duckling)
{
    for (size_t i = 0; duckling && i < set->count; i++) {
        if (set->items[i] == duckling)
            return;
    }
    if (duckling) {
        set->items = memory_resize(set->items, set->count + 1, sizeof(struct duckling *));
        set->items[set->count++] = duckling_retain(duckling);
    }
}

void ducklings_free(struct ducklings *set)
{
    while (set->count > 0)
        duckling_release(set->items[--set->count]);
    free(set->items);
}
