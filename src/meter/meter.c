#include "meter/meter.h"

#include <sys/queue.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/thread.h"
#include "ipc/channel.h"
#include "ipc/query_record.h"
#include "meter/turns.h"
#include "workspace/workspace.h"

#define REPORT_PERIOD (250 * MILLISECOND)
#define TRIM_DELAY    SECOND

/* In one report. Statements beyond these are counted, but left out of the history. */
#define MOST_RECORDS 1024

struct cpu_reading {
    int64_t own;  /* of the session's thread */
    int64_t part; /* of the process's, during its turns */
};

struct meter {
    struct guest *guest;
    struct turn turn;
    clockid_t clock;
    const char *token_id; /* NULL unless its CPU time is limited */
    int64_t cpu_limit;    /* in an hour */
    _Atomic int64_t exhausted_until;

    /* The rest is under the mutex. */
    bool is_working;
    int64_t part; /* while it works, less `part_of_each` */
    struct cpu_reading recorded;
    struct cpu_reading charged;
    struct query_record record;
    int64_t begun_at;
    int64_t waiting_since; /* or 0 */
    LIST_ENTRY(meter) link;
};

static struct channel *gateway;
static pthread_mutex_t reporting = PTHREAD_MUTEX_INITIALIZER;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t stirred = PTHREAD_COND_INITIALIZER;
static bool is_stirring; /* there may be something to report */
static LIST_HEAD(, meter) meters;

static int64_t working;      /* sessions that have a turn */
static int64_t process_time; /* when it was last divided among them */
static int64_t part_of_each; /* what a session would have got, had it always been working */
static int64_t last_begun_at;

static struct news {
    struct buffer records;
    json_int_t statements;
    json_int_t cache_hits;
    json_t *charges; /* by token: {cpu, limit} */
} news;

static void stir(void)
{
    if (!is_stirring)
        pthread_cond_signal(&stirred);
    is_stirring = true;
}

static void divide_process_time(void)
{
    int64_t now = clock_cpu(CLOCK_PROCESS_CPUTIME_ID);
    part_of_each += working ? (now - process_time) / working : 0;
    process_time = now;
}

static void set_working(struct meter *meter, bool is_working)
{
    if (meter->is_working == is_working)
        return;
    divide_process_time();
    meter->is_working = is_working;
    meter->part += is_working ? -part_of_each : part_of_each;
    working += is_working ? 1 : -1;
}

/* The session's CPU time since `*since`, which moves up to now. */
static int64_t take_cpu_time(const struct meter *meter, struct cpu_reading *since)
{
    struct cpu_reading now = {clock_cpu(meter->clock),
                              meter->part + (meter->is_working ? part_of_each : 0)};
    int64_t time = MAX(now.own - since->own, now.part - since->part);
    *since = now;
    return time;
}

static void charge(struct meter *meter)
{
    int64_t time = meter->token_id ? take_cpu_time(meter, &meter->charged) : 0;
    if (time == 0)
        return;
    if (!news.charges)
        news.charges = json_object();
    time += field_integer(json_object_get(news.charges, meter->token_id), "cpu");
    json_object_set_new(
        news.charges, meter->token_id,
        json_pack("{s:I, s:I}", "cpu", (json_int_t)time, "limit", (json_int_t)meter->cpu_limit));
}

struct meter *meter_new(struct guest *guest, const json_t *options)
{
    struct meter *meter = memory_new(1, sizeof *meter);
    meter->guest = guest;
    meter->token_id = field_text(options, "token_id");
    meter->cpu_limit = field_integer(options, "cpu_limit");
    meter->record = (struct query_record){
        .connection_id = id_new(),
        .process_id = (int32_t)field_integer(options, "process_id"),
        .session_name = field_text_or(options, "session_name", ""),
    };
    pthread_getcpuclockid(pthread_self(), &meter->clock);
    pthread_mutex_lock(&mutex);
    LIST_INSERT_HEAD(&meters, meter, link);
    if (meter->token_id)
        stir();
    pthread_mutex_unlock(&mutex);
    return meter;
}

void meter_free(struct meter *meter)
{
    meter_drop_turn(meter);
    pthread_mutex_lock(&mutex);
    charge(meter);
    LIST_REMOVE(meter, link);
    pthread_mutex_unlock(&mutex);
    free(meter);
}

bool meter_check(const struct meter *meter, struct error *err)
{
    int64_t until = meter->exhausted_until;
    int64_t wait = until ? until - clock_steady() : 0;
    return wait <= 0 || query_record_refuse_cpu(meter->cpu_limit, wait, err);
}

bool meter_has_turn(const struct meter *meter)
{
    return meter->turn.number != 0;
}

bool meter_take_turn(struct meter *meter, struct error *err)
{
    if (meter_has_turn(meter))
        return true;
    if (!meter_check(meter, err))
        return false;
    pthread_mutex_lock(&mutex);
    meter->waiting_since = clock_steady();
    pthread_mutex_unlock(&mutex);

    bool ok = turns_take(meter->guest, &meter->turn, err);

    pthread_mutex_lock(&mutex);
    meter->record.waited += clock_steady() - meter->waiting_since;
    meter->waiting_since = 0;
    set_working(meter, ok);
    stir();
    pthread_mutex_unlock(&mutex);
    return ok;
}

bool meter_drop_turn(struct meter *meter)
{
    if (!meter_has_turn(meter))
        return false;
    pthread_mutex_lock(&mutex);
    set_working(meter, false);
    pthread_mutex_unlock(&mutex);
    turns_give_back(&meter->turn);
    return true;
}

void meter_begin(struct meter *meter, const char *sql, char *application)
{
    struct query_record *record = &meter->record;
    pthread_mutex_lock(&mutex);
    last_begun_at = meter->begun_at = clock_steady();
    record->is_running = true;
    record->number++;
    record->started_at = clock_wall();
    record->waited = 0;
    record->sql = sql;
    record->application = application;
    record->tag = record->sqlstate = record->message = "";
    stir();
    pthread_mutex_unlock(&mutex);
}

static void add_record(const struct query_record *record)
{
    if (news.records.length < RECORDS_MOST_SIZE / (record->is_running ? 1 : 2))
        query_record_encode(record, &news.records);
}

void meter_end(struct meter *meter, const struct outcome *outcome)
{
    pthread_mutex_lock(&mutex);
    set_working(meter, false);
    meter->record.is_running = false;
    struct query_record record = meter->record;
    record.elapsed = clock_steady() - meter->begun_at;
    record.cpu_time = take_cpu_time(meter, &meter->recorded);
    record.cache_hit = outcome->cache_hit;
    record.bytes_in = outcome->bytes_in;
    record.bytes_out = outcome->bytes_out;
    record.tag = outcome->tag ? outcome->tag : "";
    record.sqlstate = outcome->failure ? outcome->failure->sqlstate : "";
    record.message = outcome->failure ? outcome->failure->message : "";
    news.cache_hits += outcome->cache_hit;
    if (++news.statements <= MOST_RECORDS)
        add_record(&record);
    pthread_mutex_unlock(&mutex);

    meter_drop_turn(meter);
    free((char *)record.application);
}

static void add_running(const struct meter *meter, int64_t now)
{
    struct query_record record = meter->record;
    struct cpu_reading since = meter->recorded;
    record.elapsed = now - meter->begun_at;
    record.waited += meter->waiting_since ? now - meter->waiting_since : 0;
    record.cpu_time = take_cpu_time(meter, &since);
    add_record(&record);
}

/* Leaves `is_stirring` set if there will be more to report without anybody saying so. */
static struct news gather(int64_t *begun_at)
{
    pthread_mutex_lock(&mutex);
    int64_t now = clock_steady();
    divide_process_time();
    is_stirring = false;
    struct meter *meter;
    LIST_FOREACH (meter, &meters, link) {
        charge(meter);
        if (meter->record.is_running)
            add_running(meter, now);
        is_stirring |= meter->record.is_running || meter->token_id;
    }
    struct news gathered = news;
    news = (struct news){0};
    *begun_at = last_begun_at;
    pthread_mutex_unlock(&mutex);
    return gathered;
}

/* `waits` says, by token, how long each must do without. */
static void stop_exhausted(const json_t *waits)
{
    struct error why;
    pthread_mutex_lock(&mutex);
    struct meter *meter;
    LIST_FOREACH (meter, &meters, link) {
        int64_t wait = meter->token_id ? field_integer(waits, meter->token_id) : 0;
        if (wait > 0)
            meter->exhausted_until = clock_steady() + wait;
        if (wait > 0 && !meter_check(meter, &why))
            workspace_cancel(meter->record.process_id, &why);
    }
    pthread_mutex_unlock(&mutex);
}

void meters_cancel(const struct id *connection_id, int64_t number, const struct error *why)
{
    pthread_mutex_lock(&mutex);
    const struct meter *meter;
    LIST_FOREACH (meter, &meters, link) {
        const struct query_record *record = &meter->record;
        if (record->is_running && record->number == number &&
            id_equal(&record->connection_id, connection_id))
            workspace_cancel(record->process_id, why);
    }
    pthread_mutex_unlock(&mutex);
}

void meters_report(void)
{
    int64_t begun_at;
    pthread_mutex_lock(&reporting);
    struct news gathered = gather(&begun_at);
    if (gathered.records.length > 0 || gathered.charges) {
        struct message report =
            message_pack("{s:I, s:I, s:I, s:o*}", "statements", gathered.statements, "cache_hits",
                         gathered.cache_hits, "lag", (json_int_t)workspace_lag(begun_at), "charges",
                         gathered.charges);
        report.blob = gathered.records;
        struct message reply = MESSAGE_EMPTY;
        struct error gone;
        if (channel_call(gateway, "report", report, 0, &reply, &gone))
            stop_exhausted(json_object_get(reply.body, "exhausted"));
        message_clear(&reply);
    }
    pthread_mutex_unlock(&reporting);
}

/* With the mutex held. An idle duckling wakes once, to give memory back. */
static void await_stirring(void)
{
    for (int64_t due = clock_steady() + TRIM_DELAY;
         !is_stirring && clock_wait(&stirred, &mutex, due);)
        continue;
    if (!is_stirring && last_begun_at) {
        pthread_mutex_unlock(&mutex);
        turns_trim();
        pthread_mutex_lock(&mutex);
    }
    while (!is_stirring)
        pthread_cond_wait(&stirred, &mutex);
}

static void *keep_reporting(void *argument UNUSED)
{
    for (bool has_turns = false;; has_turns = turns_expire()) {
        pthread_mutex_lock(&mutex);
        if (!has_turns)
            await_stirring();
        for (int64_t due = clock_steady() + REPORT_PERIOD; clock_wait(&stirred, &mutex, due);)
            continue;
        pthread_mutex_unlock(&mutex);
        meters_report();
    }
    return NULL;
}

bool meters_start(struct channel *channel, struct error *err)
{
    gateway = channel;
    return thread_start(keep_reporting, NULL, err);
}
