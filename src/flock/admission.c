#include "flock/admission.h"

#include <sys/queue.h>
#include <uthash.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define YOUTH         (200 * MILLISECOND) /* how long a turn takes up a slot */
#define ACTIVITY      (3 * SECOND)        /* how long a party counts after it held a turn */
#define ALONE_FACTOR  4
#define LEAST_PROMISE (128 * (int64_t)MIB)

struct party {
    char *name;
    size_t members;
    size_t turns;
    size_t young_turns;
    int64_t active_until; /* 0 unless it is in `active` */
    LIST_ENTRY(party) link;
    UT_hash_handle hh;
};

struct member {
    void *owner;
    struct party *party;
    int64_t most_memory;
    int64_t promise; /* 0 while it holds no turn */
    int64_t last_promise;
    int64_t resident;
    size_t turns;
    int64_t recalled;
    bool asking;
    TAILQ_ENTRY(member) link;
};

struct turn {
    int64_t number;
    struct member *member;
    int64_t young_until; /* 0 once it is old */
    LIST_ENTRY(turn) link;
};

struct admission {
    size_t slots;
    int64_t memory;
    int64_t spare_memory;
    struct party *parties;
    LIST_HEAD(, party) active;
    size_t active_count;
    TAILQ_HEAD(, member) asking; /* oldest first */
    LIST_HEAD(, turn) turns;     /* newest first */
    size_t young_turns;
    int64_t last_turn;
};

struct admission *admission_new(size_t slots, int64_t memory)
{
    struct admission *admission = memory_new(1, sizeof *admission);
    admission->slots = slots;
    admission->memory = admission->spare_memory = memory;
    TAILQ_INIT(&admission->asking);
    return admission;
}

void admission_free(struct admission *admission)
{
    free(admission);
}

static int64_t charge_of(const struct member *member)
{
    return MAX(member->promise, member->resident);
}

static void set_memory(struct admission *admission, struct member *member, int64_t promise,
                       int64_t resident)
{
    admission->spare_memory += charge_of(member);
    member->promise = promise;
    member->resident = resident;
    admission->spare_memory -= charge_of(member);
}

static void activate(struct admission *admission, struct party *party, int64_t now)
{
    if (!party->active_until) {
        LIST_INSERT_HEAD(&admission->active, party, link);
        admission->active_count++;
    }
    party->active_until = now + ACTIVITY;
}

static void deactivate(struct admission *admission, struct party *party)
{
    if (party->active_until) {
        LIST_REMOVE(party, link);
        admission->active_count--;
    }
    party->active_until = 0;
}

static void make_old(struct admission *admission, struct turn *turn)
{
    if (turn->young_until) {
        admission->young_turns--;
        turn->member->party->young_turns--;
    }
    turn->young_until = 0;
}

/* With `number` 0, all of the member's. */
static void take_back(struct admission *admission, struct member *member, int64_t number)
{
    for (struct turn *next, *turn = LIST_FIRST(&admission->turns); turn; turn = next) {
        next = LIST_NEXT(turn, link);
        if (turn->member != member || (number && turn->number != number))
            continue;
        make_old(admission, turn);
        member->turns--;
        member->party->turns--;
        LIST_REMOVE(turn, link);
        free(turn);
    }
    if (member->turns == 0)
        set_memory(admission, member, 0, member->resident);
}

static void stop_asking(struct admission *admission, struct member *member)
{
    if (member->asking)
        TAILQ_REMOVE(&admission->asking, member, link);
    member->asking = false;
}

struct member *admission_join(struct admission *admission, const char *name, int64_t memory,
                              void *owner)
{
    struct party *party;
    HASH_FIND_STR(admission->parties, name, party);
    if (!party) {
        party = memory_new(1, sizeof *party);
        party->name = text_copy(name);
        HASH_ADD_STR(admission->parties, name, party);
    }
    party->members++;
    struct member *member = memory_new(1, sizeof *member);
    *member = (struct member){.owner = owner, .party = party, .most_memory = memory};
    return member;
}

void admission_leave(struct admission *admission, struct member *member)
{
    struct party *party = member->party;
    stop_asking(admission, member);
    take_back(admission, member, 0);
    set_memory(admission, member, 0, 0);
    free(member);
    if (--party->members > 0)
        return;
    deactivate(admission, party);
    HASH_DEL(admission->parties, party);
    free(party->name);
    free(party);
}

void admission_ask(struct admission *admission, struct member *member, int64_t now)
{
    if (!member->asking)
        TAILQ_INSERT_TAIL(&admission->asking, member, link);
    member->asking = true;
    activate(admission, member->party, now);
}

void admission_return(struct admission *admission, struct member *member, int64_t turn)
{
    if (turn)
        take_back(admission, member, turn);
}

void admission_weigh(struct admission *admission, struct member *member, int64_t resident)
{
    set_memory(admission, member, member->promise, resident);
}

static void pass_time(struct admission *admission, int64_t now)
{
    struct turn *turn;
    LIST_FOREACH (turn, &admission->turns, link) {
        if (turn->young_until <= now)
            make_old(admission, turn);
    }
    for (struct party *next, *party = LIST_FIRST(&admission->active); party; party = next) {
        next = LIST_NEXT(party, link);
        if (party->turns > 0)
            activate(admission, party, now);
        else if (party->active_until <= now)
            deactivate(admission, party);
    }
}

static bool has_slot(const struct admission *admission, const struct party *party)
{
    size_t parties = MAX(admission->active_count, 1);
    return party->turns == 0 ||
           (admission->young_turns < admission->slots &&
            party->young_turns < MAX(admission->slots / parties, 1) &&
            party->turns < admission->slots * (parties == 1 ? ALONE_FACTOR : 1));
}

/* What the member can be promised now, or 0 if that is too little to work with. No party can take
 * all: its first member leaves an eighth of what is spare, and each further one three quarters.
 *
 * Each change of its limit makes a duckling give its free pages back and fault them in again. So
 * promises come in steps, and in a crowd one rises only if it can double. */
static int64_t offer(const struct admission *admission, const struct member *member)
{
    int64_t room = admission->spare_memory + charge_of(member);
    bool is_first = member->party->turns == member->turns;
    int64_t fair = is_first ? room - room / 8 : room / 4;
    int64_t least = MAX(LEAST_PROMISE, is_first ? 0 : admission->memory / 64);
    int64_t promise = member->most_memory;
    while (promise > fair && promise >= least)
        promise -= promise / 4;
    if (promise > fair || promise < MIN(least, member->most_memory))
        promise = 0;
    if (!is_first && promise < 2 * member->last_promise && member->last_promise >= least)
        promise = MIN(promise, member->last_promise);
    return MAX(promise, member->promise);
}

static struct member *next_in_line(const struct admission *admission)
{
    struct member *best = NULL;
    struct member *member;
    TAILQ_FOREACH (member, &admission->asking, link) {
        if ((!best || member->party->turns < best->party->turns) &&
            has_slot(admission, member->party) && offer(admission, member) > 0)
            best = member;
    }
    return best;
}

static void grant(struct admission *admission, struct member *member, int64_t now)
{
    stop_asking(admission, member);
    set_memory(admission, member, offer(admission, member), member->resident);
    member->last_promise = member->promise;
    struct turn *turn = memory_new(1, sizeof *turn);
    *turn = (struct turn){++admission->last_turn, member, .young_until = now + YOUTH};
    LIST_INSERT_HEAD(&admission->turns, turn, link);
    member->turns++;
    member->party->turns++;
    member->party->young_turns++;
    admission->young_turns++;
}

void admission_decide(struct admission *admission, int64_t now, struct buffer *orders)
{
    int64_t known = admission->last_turn;
    pass_time(admission, now);
    for (struct member *member; (member = next_in_line(admission));)
        grant(admission, member, now);

    bool is_short = !TAILQ_EMPTY(&admission->asking);
    const struct turn *turn;
    LIST_FOREACH (turn, &admission->turns, link) {
        struct member *member = turn->member;
        bool recalls = is_short && turn->number > member->recalled;
        if (recalls)
            member->recalled = turn->number;
        struct turn_order order = {member->owner, turn->number > known ? turn->number : 0,
                                   member->promise, member->recalled};
        if (order.turn || recalls)
            buffer_add(orders, &order, sizeof order);
    }
}

int64_t admission_spare_memory(const struct admission *admission)
{
    return admission->spare_memory;
}

/* Twice the least promise is enough, after the eighth that offer() leaves and one of its steps. */
int64_t admission_shortfall(const struct admission *admission)
{
    const struct member *member;
    TAILQ_FOREACH (member, &admission->asking, link) {
        if (member->party->turns == 0 && offer(admission, member) == 0)
            return 2 * LEAST_PROMISE - admission->spare_memory;
    }
    return 0;
}

bool member_is_working(const struct member *member)
{
    return member->turns > 0;
}

size_t admission_crowding(const struct admission *admission, const struct member *member)
{
    return admission->active_count > 1 ? member->party->turns : 0;
}
