#include "engine/zone.h"

#include "base/memory.h"
#include "base/text.h"
#include "engine/column.h"
#include "pg/format.h"

enum {
    SPAN_DAYS = 32,
    SPAN_SLOTS = 2048, /* 179 years */
    SEARCH_STEPS = 45, /* three rounds of so many find a second within a day */
    MAX_OFFSET = 16 * 3600,
};

/* No zone has changed its offset twice in one day. */
struct span {
    int64_t first_day;
    int32_t offsets[SPAN_DAYS + 1]; /* at each midnight in UTC */
    int32_t changes[SPAN_DAYS];     /* the second from which the next holds; 0 until it is needed */
};

struct zone {
    duckdb_v2_factory_handle factory;
    duckdb_v2_data_chunk_handle probes; /* instants, and the same as local times */
    struct span **spans;                /* NULL in UTC */
};

static bool is_utc(struct connection *connection)
{
    char *name = engine_option_text(connection->config, "TimeZone");

    bool utc = text_equal(name, "UTC") || text_equal(name, "Etc/UTC");
    free(name);
    return utc;
}

struct zone *zone_new(struct connection *connection)
{
    struct zone *zone = memory_new(1, sizeof *zone);
    if (is_utc(connection))
        return zone;

    struct column instant, local;
    zone->factory = connection_factory(connection);
    zone->spans = memory_new(SPAN_SLOTS, sizeof *zone->spans);
    column_init_id(&instant, zone->factory, TYPE_ID(TIMESTAMP_TZ));
    column_init_id(&local, zone->factory, TYPE_ID(TIMESTAMP));
    duckdb_v2_logical_type_handle types[] = {instant.type, local.type};
    duckdb_v2_data_chunk_create(zone->factory, types, 2, &zone->probes, NULL);
    column_clear(&instant);
    column_clear(&local);
    return zone;
}

/* The offsets at `count` instants, `step` seconds apart. */
static void probe(struct zone *zone, int64_t first, int64_t step, size_t count, int32_t *offsets)
{
    const int64_t limit = INT64_MAX / MICROS_PER_SECOND - 2 * SPAN_DAYS * SECONDS_PER_DAY;
    duckdb_v2_vector_handle instants, locals;
    struct column local = {0};
    int64_t *micros;

    memset(offsets, 0, count * sizeof *offsets);
    if (first < -limit || first > limit ||
        duckdb_v2_data_chunk_get_vector(zone->probes, 0, &instants, NULL) ||
        duckdb_v2_data_chunk_get_vector(zone->probes, 1, &locals, NULL) ||
        duckdb_v2_vector_set_size(instants, count, NULL) ||
        duckdb_v2_vector_get_data_mutable(instants, (void **)&micros, NULL))
        return;
    for (size_t i = 0; i < count; i++)
        micros[i] = (first + (int64_t)i * step) * MICROS_PER_SECOND;
    if (duckdb_v2_vector_cast(zone->factory, instants, locals, DUCKDB_V2_CAST_MODE_NORMAL, NULL,
                              NULL, NULL) ||
        duckdb_v2_vector_get_view(locals, &local.view, NULL))
        return;

    for (size_t i = 0; i < count; i++) {
        int64_t offset = COLUMN_VALUE(&local, int64_t, column_slot(&local, i)) / MICROS_PER_SECOND -
                         micros[i] / MICROS_PER_SECOND;
        /* Under a Calendar setting other than Gregorian, local dates are years away. */
        offsets[i] = offset > -MAX_OFFSET && offset < MAX_OFFSET ? (int32_t)offset : 0;
    }
}

/* The first second of a day at which the offset differs from that at its start. */
static int32_t find_change(struct zone *zone, int64_t day)
{
    int32_t before = 0;
    for (int32_t step = SEARCH_STEPS * SEARCH_STEPS; step > 0; step /= SEARCH_STEPS) {
        int32_t offsets[SEARCH_STEPS];
        probe(zone, day * SECONDS_PER_DAY + before, step, SEARCH_STEPS, offsets);
        for (size_t i = 1; i < SEARCH_STEPS && offsets[i] == offsets[0]; i++)
            before += step;
    }
    return before + 1;
}

static struct span *span_of(struct zone *zone, int64_t day)
{
    int64_t number = floor_divide(day, SPAN_DAYS);
    struct span **slot = &zone->spans[(uint64_t)number % SPAN_SLOTS];
    if (*slot && (*slot)->first_day == number * SPAN_DAYS)
        return *slot;

    free(*slot);
    struct span *span = *slot = memory_new(1, sizeof *span);
    span->first_day = number * SPAN_DAYS;
    probe(zone, span->first_day * SECONDS_PER_DAY, SECONDS_PER_DAY, SPAN_DAYS + 1, span->offsets);
    return span;
}

int32_t zone_offset(struct zone *zone, int64_t instant)
{
    if (!zone->spans)
        return 0;
    int64_t day = floor_divide(instant, SECONDS_PER_DAY);
    struct span *span = span_of(zone, day);
    size_t at = (size_t)(day - span->first_day);
    if (span->offsets[at] == span->offsets[at + 1])
        return span->offsets[at];
    if (!span->changes[at])
        span->changes[at] = find_change(zone, day);
    return span->offsets[at + (instant - day * SECONDS_PER_DAY >= span->changes[at])];
}

void zone_free(struct zone *zone)
{
    if (!zone)
        return;
    for (size_t i = 0; zone->spans && i < SPAN_SLOTS; i++)
        free(zone->spans[i]);
    free(zone->spans);
    duckdb_v2_data_chunk_destroy(&zone->probes);
    free(zone);
}
