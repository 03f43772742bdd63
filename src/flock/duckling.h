/* flock/duckling.h - the gateway's handle on one duckling process, which it treats as hostile.
 * Counted by references, and safe from any thread. */
#ifndef BROOD_FLOCK_DUCKLING_H
#define BROOD_FLOCK_DUCKLING_H

#include "base/id.h"
#include "flock/hatchery.h"
#include "flock/process.h"
#include "flock/sizes.h"
#include "ipc/frame.h"

struct duckling;

/* What a duckling may see. Sessions share a duckling only if their scopes are equal. */
struct scope {
    struct id account_id;
    bool read_scaling;
    bool saas_mode;
    json_t *databases; /* the only names that it sees, or NULL; a copy counts a reference */
};

/* Text that is equal for equal scopes only. The caller frees it. */
MUST_USE char *scope_key(const struct scope *scope);

struct duckling_handler {
    /* As channel_handler's `received`. Answer with duckling_answer(). */
    void (*received)(void *context, struct duckling *duckling, struct frame *request);

    /* The process has exited. Runs once, after the last `received`. */
    void (*died)(void *context, struct duckling *duckling);
};

/* Whom a duckling serves, and with what. All is copied. */
struct calling {
    const struct scope *scope;
    const char *account;
    const char *name;
    const struct size *size;
    struct resources resources;
    int64_t queue_timeout;
};

/* Takes the egg, and tells it its calling. It must then be started, or else released. */
MUST_USE struct duckling *duckling_hatch(struct egg egg, const struct calling *calling);
MUST_USE bool duckling_start(struct duckling *duckling, const struct duckling_handler *handler,
                             void *context, struct error *err);

struct duckling *duckling_retain(struct duckling *duckling);

/* Accepts NULL. */
void duckling_release(struct duckling *duckling);

const struct scope *duckling_scope(const struct duckling *duckling);

/* <account>.rw or <account>.rs.<n> */
const char *duckling_name(const struct duckling *duckling);

const char *duckling_account(const struct duckling *duckling);
const struct size *duckling_size(const struct duckling *duckling);
const struct process *duckling_process(const struct duckling *duckling);

/* Times are the kernel's count; the rest is what the duckling has said. */
struct work {
    int64_t cpu_time;
    int64_t uptime;
    int64_t statements;
    int64_t cache_hits;
    int64_t lag; /* the most that its last statement's snapshots were behind */
};

void duckling_note_work(struct duckling *duckling, int64_t statements, int64_t cache_hits,
                        int64_t lag);

/* Over its whole life. */
struct work duckling_work(struct duckling *duckling);

/* Since this was last called. */
struct work duckling_bill(struct duckling *duckling);
int64_t duckling_unbilled_time(struct duckling *duckling);

/* What the duckling last said of its writable databases' tables, views and macros: a number that
 * changes whenever they may have, and is 0 while they may be changing. */
uint64_t duckling_definitions_version(const struct duckling *duckling);
void duckling_note_definitions(struct duckling *duckling, uint64_t version);

/* True from before `died` runs. */
bool duckling_is_dead(const struct duckling *duckling);

/* Returns once the process has exited, and can therefore read and write nothing more. */
void duckling_kill(struct duckling *duckling);

/* As the functions of ipc/channel.h. One that does not answer in time is dead on return. */
void duckling_notify(struct duckling *duckling, const char *verb, struct message message);
MUST_USE bool duckling_call(struct duckling *duckling, const char *verb, struct message message,
                            int64_t timeout, struct message *reply, struct error *err);
void duckling_answer(struct duckling *duckling, struct frame *request, struct message reply,
                     const struct error *err);

/* Returns once the duckling has done as told, or has been killed for not doing so. */
void duckling_order(struct duckling *duckling, const char *verb, struct message message);

/* Counts the requests that are being worked on away from the reading thread. Returns false, and
 * counts nothing, if the duckling has too many. */
MUST_USE bool duckling_begin_request(struct duckling *duckling);
void duckling_end_request(struct duckling *duckling);

/* References, gathered under a lock so that they can be used after it. Zeroed, it is empty. */
struct ducklings {
    struct duckling **items;
    size_t count;
};

/* Ignores NULL, and a duckling that is there already. */
void ducklings_add(struct ducklings *set, struct duckling *duckling);
void ducklings_free(struct ducklings *set);

#endif
