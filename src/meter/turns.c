#include "meter/turns.h"

#include <inttypes.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
#include "engine/engine.h"
#include "ipc/channel.h"
#include "workspace/guest.h"
#include "workspace/workspace.h"

#define KEEPING       SECOND             /* then it is asked for anew, perhaps with more memory */
#define QUANTUM       (10 * MILLISECOND) /* a recalled turn serves those in line for this long */
#define LEAST_WAIT    (20 * MILLISECOND) /* the gateway must have time to answer */
#define MOST_SPARES   16
#define SHRUNK_MEMORY (128 * (int64_t)MIB) /* still enough for a checkpoint that may start */
#define SMALL_CACHE   (16 * (int64_t)MIB)  /* is read again in a few milliseconds */

struct waiter {
    struct turn turn;
    struct guest *guest;
    TAILQ_ENTRY(waiter) link;
};

static struct channel *gateway;
static int64_t queue_timeout;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static TAILQ_HEAD(, waiter) line = TAILQ_HEAD_INITIALIZER(line);
static struct turn spares[MOST_SPARES];
static size_t spare_count;
static _Atomic size_t held; /* spare or in use */
static bool asking;
static int64_t recalled;
static _Atomic int64_t promised_memory;

/* Changing the engine's limit may spill, and so wait for the gateway: never under `mutex`. */
static pthread_mutex_t limiting = PTHREAD_MUTEX_INITIALIZER;
static int64_t memory_limit;

void turns_start(struct channel *channel, const json_t *hatch)
{
    gateway = channel;
    queue_timeout = field_integer(hatch, "queue_timeout");
    promised_memory = memory_limit = field_integer(hatch, "memory");
}

/* DuckDB refuses a limit below what it cannot evict. The gateway then sees that memory in use. */
static void limit_memory(int64_t bytes)
{
    char text[24];
    struct error refusal;
    text_write(text, sizeof text, "%" PRId64 "B", bytes);
    if (engine_configure("memory_limit", text, &refusal))
        memory_limit = bytes;
}

void turns_shrink(void)
{
    pthread_mutex_lock(&limiting);
    if (held == 0) {
        limit_memory(MIN(SHRUNK_MEMORY, memory_limit));
        limit_memory(promised_memory);
    }
    pthread_mutex_unlock(&limiting);
}

/* Setting its limit, even to what it was, makes DuckDB flush its allocator and the C library's. */
static void trim(void)
{
    int64_t limit = memory_limit;
    if (engine_holds_only_cache(SMALL_CACHE))
        limit_memory(0);
    limit_memory(limit);
}

void turns_trim(void)
{
    pthread_mutex_lock(&limiting);
    workspace_run_if_idle(trim);
    pthread_mutex_unlock(&limiting);
}

/* Returns that turn, unless it is 0, and asks for another if someone is in line. */
static void tell_gateway(int64_t returned)
{
    bool asks = !asking && !TAILQ_EMPTY(&line);
    asking |= asks;
    held -= returned != 0;
    if (asks || returned)
        channel_notify(gateway, "turns",
                       message_pack("{s:I, s:b}", "returns", (json_int_t)returned, "asks", asks));
}

static void pass_on(struct turn turn, int64_t now)
{
    int64_t age = now - turn.granted_at;
    bool may_keep = turn.number > recalled && age < KEEPING;
    struct waiter *next = TAILQ_FIRST(&line);
    if (next && (may_keep || age < QUANTUM)) {
        TAILQ_REMOVE(&line, next, link);
        next->turn = turn;
        guest_wake(next->guest);
    } else if (may_keep && spare_count < MOST_SPARES) {
        spares[spare_count++] = turn;
    } else {
        tell_gateway(turn.number);
    }
}

static void review_spares(int64_t now)
{
    size_t count = spare_count;
    spare_count = 0;
    for (size_t i = 0; i < count; i++)
        pass_on(spares[i], now);
}

void turns_obey(const json_t *order)
{
    struct turn turn = {field_integer(order, "turn"), clock_steady()};
    pthread_mutex_lock(&mutex);
    recalled = MAX(recalled, field_integer(order, "recalled"));
    review_spares(turn.granted_at);
    if (turn.number) {
        held++;
        asking = false;
        promised_memory = field_integer(order, "memory");
        pass_on(turn, turn.granted_at);
        tell_gateway(0);
    }
    pthread_mutex_unlock(&mutex);
}

bool turns_expire(void)
{
    pthread_mutex_lock(&mutex);
    review_spares(clock_steady());
    bool any = held > 0 || asking;
    pthread_mutex_unlock(&mutex);
    return any;
}

void turns_give_back(struct turn *turn)
{
    pthread_mutex_lock(&mutex);
    pass_on(*turn, clock_steady());
    pthread_mutex_unlock(&mutex);
    turn->number = 0;
}

static bool may_wait_on(struct guest *guest, int64_t deadline, struct error *err)
{
    if (clock_steady() < deadline)
        return guest_check(guest, err);
    error_set(err, SQLSTATE_INSUFFICIENT_RESOURCES,
              "the server is overloaded: the statement waited %g s for CPU or memory",
              (double)queue_timeout / SECOND);
    return error_hint(err, "Try again later, or run fewer statements at once.");
}

static struct turn wait_in_line(struct guest *guest, struct error *err)
{
    struct waiter waiter = {.guest = guest};
    int64_t deadline = clock_steady() + MAX(queue_timeout, LEAST_WAIT);
    TAILQ_INSERT_TAIL(&line, &waiter, link);
    tell_gateway(0);
    for (bool waits = true; waits && !waiter.turn.number;) {
        pthread_mutex_unlock(&mutex);
        guest_doze(guest, deadline);
        waits = may_wait_on(guest, deadline, err);
        pthread_mutex_lock(&mutex);
    }
    if (!waiter.turn.number)
        TAILQ_REMOVE(&line, &waiter, link);
    return waiter.turn;
}

bool turns_take(struct guest *guest, struct turn *turn, struct error *err)
{
    pthread_mutex_lock(&mutex);
    *turn = spare_count > 0 ? spares[--spare_count] : wait_in_line(guest, err);
    pthread_mutex_unlock(&mutex);
    if (!turn->number)
        return false;

    pthread_mutex_lock(&limiting);
    if (promised_memory != memory_limit)
        limit_memory(promised_memory);
    pthread_mutex_unlock(&limiting);
    return true;
}
