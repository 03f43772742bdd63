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
#include "base/text.h"
#include "ipc/channel.h"

#define ORDER_TIMEOUT (10 * SECOND)
#define MOST_REQUESTS 128

struct duckling {
    atomic_int references;
    atomic_int requests;
    atomic_bool dead;
    struct scope scope;
    char *name;
    pid_t pid;
    int pidfd;
    struct channel *channel;
    const struct duckling_handler *handler;
    void *context;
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
    close(duckling->pidfd);
    json_decref(duckling->scope.databases);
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

bool duckling_is_dead(const struct duckling *duckling)
{
    return duckling->dead;
}

void duckling_kill(struct duckling *duckling)
{
    syscall(SYS_pidfd_send_signal, duckling->pidfd, SIGKILL, NULL, 0);
    struct pollfd exited = {.fd = duckling->pidfd, .events = POLLIN};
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
    log_info("duckling stopped", "{s:s, s:i}", "duckling", duckling->name, "pid", duckling->pid);
    duckling->handler->died(duckling->context, duckling);
    duckling_release(duckling);
}

/* Until instance sizes differ, every duckling may use every core and half of the memory. */
static struct message describe(const struct duckling *duckling, const char *account)
{
    json_int_t memory = (json_int_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return message_pack("{s:s, s:s, s:b, s:b, s:i, s:I}", "account", account, "name",
                        duckling->name, "read_only", duckling->scope.read_scaling, "saas_mode",
                        duckling->scope.saas_mode, "threads", (int)sysconf(_SC_NPROCESSORS_ONLN),
                        "memory", memory / 2);
}

struct duckling *duckling_hatch(struct egg egg, const struct scope *scope, const char *account,
                                const char *name, const struct duckling_handler *handler,
                                void *context, struct error *err)
{
    static const struct channel_handler reader = {.received = on_request, .closed = on_closed};

    struct duckling *duckling = memory_new(1, sizeof *duckling);
    *duckling = (struct duckling){
        .references = 2, /* the caller's and the reading thread's */
        .scope = *scope,
        .name = text_copy(name),
        .pid = egg.pid,
        .pidfd = egg.pidfd,
        .channel = channel_new(egg.control_fd),
        .handler = handler,
        .context = context,
    };
    json_incref(scope->databases);
    duckling_notify(duckling, "hatch", describe(duckling, account));
    if (!channel_start(duckling->channel, &reader, duckling, err)) {
        duckling->references = 1;
        duckling_release(duckling);
        return NULL;
    }
    log_info("duckling started", "{s:s, s:i}", "duckling", name, "pid", egg.pid);
    return duckling;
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
