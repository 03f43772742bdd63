#include "session/cache.h"

#include "base/memory.h"
#include "base/text.h"
#include "cache/limits.h"
#include "engine/result.h"
#include "session/reach.h"
#include "session/visit.h"
#include "sql/quote.h"
#include "workspace/results.h"

#define VALUE_HEADER_SIZE 16 /* the shape's fingerprint, and the number of rows */

/* A run whose output becomes a value. */
struct recording {
    struct buffer key;
    size_t start;     /* in the output */
    uint64_t version; /* of writable databases' definitions, if they matter; else 0 */
};

bool cache_may_apply(struct session *session, struct lexer sql)
{
    struct token first = lexer_peek(&sql);
    if (!(token_is(first, "SELECT") || token_is(first, "WITH") || token_is(first, "FROM") ||
          token_is(first, "(")) ||
        session->has_temporaries || (size_t)(sql.end - sql.next) > CACHE_MOST_KEY ||
        !settings_policy(session->settings).caches)
        return false;
    for (struct token token; (token = lexer_next(&sql)).kind != TOKEN_END;) {
        if (token_is(token, "FROM"))
            return true;
    }
    return false;
}

void cache_note_parameters(struct portal *portal, const struct pg_value *values, size_t count)
{
    struct buffer *noted = &portal->parameters;
    for (const struct pg_value *value = values; value < values + count; value++) {
        buffer_add_u32(noted, portal->query->parameter_types[value - values]);
        buffer_add_u32(noted, value->oid);
        buffer_add_u8(noted, value->binary);
        buffer_add_u32(noted, value->bytes ? (uint32_t)value->length : UINT32_MAX);
        if (value->bytes && noted->length <= CACHE_MOST_KEY)
            buffer_add(noted, value->bytes, MIN(value->length, CACHE_MOST_KEY));
    }
}

static void make_key(struct session *session, const struct portal *portal, uint64_t row_limit,
                     const char *search_path, const struct reach *reach,
                     struct recording *recording)
{
    struct buffer *key = &recording->key;
    buffer_add_cstring(key, "rows");
    buffer_add_cstring(key, portal->query->sql);
    buffer_add_cstring(key, search_path);
    settings_add_fingerprint(session->settings, key);

    buffer_add_u8(key, (uint8_t)reach->count);
    for (size_t i = 0; i < reach->count; i++) {
        buffer_add_cstring(key, reach->editions[i].alias);
        buffer_add_cstring(key, reach->editions[i].identity);
    }
    buffer_add_u64(key, recording->version);

    portal_add_layout_key(portal, key);
    buffer_add_u8(key, portal->describes);
    buffer_add_u64(key, row_limit);
    buffer_add_u64(key, session->row_limit);
    buffer_add(key, portal->parameters.data, portal->parameters.length);
}

static bool do_nothing(UNUSED struct session *session, UNUSED void *argument,
                       UNUSED struct error *err)
{
    return true;
}

/* A transaction must keep the snapshots that a hit shows it, though DuckDB has read nothing.
 * Looking up a type in a database is the least that makes DuckDB hold on to it. */
static bool pin(struct session *session, void *argument, struct error *err)
{
    const struct reach *reach = argument;
    struct buffer sql = {0};
    buffer_add_text(&sql, "SELECT 1");
    for (size_t i = 0; i < reach->count; i++) {
        buffer_add_text(&sql, ", NULL::");
        sql_add_name(&sql, reach->editions[i].alias);
        buffer_add_text(&sql, ".main.int");
    }
    bool ok = transaction_start_engine(session, err) &&
              connection_run(session->connection, buffer_text(&sql), NULL, err);
    buffer_free(&sql);
    return ok;
}

/* Leaves the key empty if the query cannot use the cache. */
static bool find_key(struct session *session, struct portal *portal, uint64_t row_limit,
                     struct recording *recording, struct error *err)
{
    if (!transaction_join(session, &portal->traits, err) ||
        !visit_begin(session, portal->query->text, false, err) ||
        !visit_attempt(session, do_nothing, NULL, err))
        return false;

    const struct transaction *transaction = &session->transaction;
    char *search_path = connection_search_path(session->connection);
    uint64_t version = editions_definitions_version();
    struct reach reach;
    bool usable = search_path &&
                  reach_find(session->guest, portal->query->text, search_path, &reach) &&
                  !(transaction->has_run && (reach.has_elders || reach.has_writable));
    bool ok = true;
    if (usable && transaction->block != BLOCK_NONE) {
        ok = visit_attempt(session, pin, &reach, err);
        transaction_record(session, &portal->traits, ok ? NULL : err);
    }

    usable = usable && ok && guest_confirm_editions(session->guest, reach.editions, reach.count) &&
             (!reach.has_writable || (version != 0 && version == editions_definitions_version()));
    if (usable) {
        recording->version = reach.has_writable ? version : 0;
        make_key(session, portal, row_limit, search_path, &reach, recording);
    }
    if (recording->key.length > CACHE_MOST_KEY)
        recording->key.length = 0;
    free(search_path);
    return ok;
}

static void replay(struct session *session, struct portal *portal, const struct buffer *value)
{
    struct reader reader = reader_of(value->data, value->length);
    uint64_t fingerprint = reader_u64(&reader);
    uint64_t count = reader_u64(&reader);
    bool expected = portal->describes || !portal->fingerprint || portal->fingerprint == fingerprint;
    if (reader.failed || !expected)
        return;
    if (portal->describes)
        portal->fingerprint = portal->query->fingerprint = fingerprint;
    portal->describes = false;
    portal->count = count;
    portal->cache_hit = true;
    buffer_add(&session->wire.out, reader.next, reader.left);
}

bool cache_begin(struct session *session, struct portal *portal, uint64_t row_limit,
                 struct error *err)
{
    if (!portal->query->may_be_cached || portal->traits.writes || portal->skips_rows ||
        session->has_temporaries || !settings_policy(session->settings).caches)
        return true;

    struct recording recording = {.start = session->wire.out.length};
    struct buffer value = {0};
    bool ok = find_key(session, portal, row_limit, &recording, err);
    if (ok && recording.key.length > 0) {
        enum lookup lookup = results_look_up(session->guest, &recording.key, &value, err);
        ok = lookup != LOOKUP_FAILED;
        if (lookup == LOOKUP_FOUND && (ok = guest_check(session->guest, err)))
            replay(session, portal, &value);
        if (lookup == LOOKUP_MAKE)
            session->recording = (struct recording *)memory_copy(&recording, sizeof recording);
    }
    if (!session->recording)
        buffer_free(&recording.key);
    buffer_free(&value);
    return ok;
}

static void file(struct session *session, const struct buffer *value)
{
    struct recording *recording = session->recording;
    results_file(&recording->key, value);
    buffer_free(&recording->key);
    free(recording);
    session->recording = NULL;
}

void cache_give_up(struct session *session)
{
    if (session->recording)
        file(session, &(struct buffer){0});
}

/* Those who wait should not queue up to repeat an error that the query itself has. */
static bool is_the_querys_fault(const struct error *err)
{
    return text_after(err->sqlstate, "2") || text_after(err->sqlstate, "54") ||
           (text_after(err->sqlstate, "42") && !error_is(err, SQLSTATE_INSUFFICIENT_PRIVILEGE));
}

void cache_end(struct session *session, const struct portal *portal, const struct error *failure)
{
    const struct recording *recording = session->recording;
    if (!recording)
        return;
    const struct buffer *out = &session->wire.out;
    size_t length = out->length - recording->start;
    if (failure ? is_the_querys_fault(failure)
                : portal->suspended || length > CACHE_MOST_VALUE - VALUE_HEADER_SIZE) {
        cache_give_up(session);
        return;
    }
    /* DuckDB may have bound a newer snapshot than the key names. */
    if (failure || !guest_editions_lasted(session->guest, result_bound_at(portal->result)) ||
        (recording->version && recording->version != editions_definitions_version())) {
        file(session, NULL);
        return;
    }

    struct buffer value = {0};
    buffer_add_u64(&value, result_shape(portal->result)->fingerprint);
    buffer_add_u64(&value, portal->count);
    buffer_add(&value, out->data + recording->start, length);
    file(session, &value);
    buffer_free(&value);
}

size_t cache_batch_size(const struct session *session)
{
    return session->recording ? session->recording->start + CACHE_MOST_VALUE : WIRE_BATCH;
}

void cache_note_statement(struct session *session, const struct traits *traits)
{
    if (traits->writes && !traits->changes_rows && !session->defining) {
        session->defining = true;
        editions_begin_defining();
    }
}

void cache_note_visit_end(struct session *session)
{
    if (session->defining && !session->transaction.in_engine) {
        session->defining = false;
        editions_end_defining();
    }
}
