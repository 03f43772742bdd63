#include "warehouse/requests.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "config/config.h"
#include "depot/depot.h"
#include "store/snapshot_json.h"
#include "usage/usage.h"
#include "warehouse/results.h"
#include "warehouse/sources.h"
#include "warehouse/storage.h"
#include "warehouse/uploads.h"

struct request {
    const struct verb *verb;
    struct warehouse *warehouse;
    struct duckling *duckling;
    struct frame frame;

    const struct scope *scope;
    const json_t *body;
    struct catalog *catalog;
    struct hold *hold; /* that the body names, for a verb that is ON_HOLD */
    struct transfer transfer;
    bool (*rest)(struct request *request, struct error *err); /* does that, on another thread */
    struct message reply;
};

static bool list_sources(struct request *request, struct error *err)
{
    json_auto_t *sources = sources_list(request->catalog, request->scope);
    json_t *entries = json_array();
    size_t i;
    const json_t *source;
    json_array_foreach (sources, i, source) {
        enum rights rights = source_rights(source, request->scope);
        json_t *schemas =
            rights == RIGHTS_WRITE_SCHEMAS ? source_schemas(request->catalog, source) : NULL;
        json_array_append_new(entries, json_pack("{s:s, s:s, s:b, s:o*, s:b, s:b}", "alias",
                                                 field_text(source, "alias"), "source",
                                                 field_text(source, "source_id"), "may_write",
                                                 rights > RIGHTS_READ, "schemas", schemas,
                                                 "is_derived", field_flag(source, "is_derived"),
                                                 "is_owner", field_flag(source, "is_owner")));
    }
    request->reply = message_pack("{s:o, s:b}", "sources", entries, "has_quota",
                                  request->warehouse->config->storage_quota > 0);
    return catalog_ok(request->catalog, err);
}

static json_t *find_source(struct request *request, enum rights needed, struct error *err)
{
    struct id id = field_id(request->body, "source");
    json_t *source = sources_find_id(request->catalog, request->scope, &id, err);
    if (!source || source_rights(source, request->scope) >= needed)
        return source;
    error_set(err, SQLSTATE_READ_ONLY, "database \"%s\" is read-only", field_text(source, "alias"));
    return NULL;
}

static struct hold *begin_hold(struct request *request, const json_t *source)
{
    struct id source_id = field_id(source, "source_id");
    struct id database_id = field_id(source, "database_id");
    return hold_begin(request->warehouse->holds, request->duckling, &source_id, &database_id);
}

/* Authorizes once more, now that a revocation would find the hold. */
static bool hand_over(struct request *request, struct hold *hold, enum rights needed,
                      const struct snapshot *snapshot, int64_t age, struct error *err)
{
    request->reply = message_pack("{s:I}", "age", (json_int_t)age);
    return find_source(request, needed, err) &&
           hold_hand_over(hold, request->catalog, snapshot, &request->reply, err);
}

/* Answers with only an age if the snapshot that the duckling has is still the one to have. */
static bool open_to_read(struct request *request, struct error *err)
{
    const json_t *source = find_source(request, RIGHTS_READ, err);
    struct snapshot snapshot;
    int64_t age;
    if (!source ||
        !source_read(request->warehouse, request->catalog, source,
                     field_integer(request->body, "max_staleness"), &snapshot, &age, err))
        return false;

    const json_t *attached = json_object_get(request->body, "attached");
    struct snapshot has = snapshot_from_json(attached);
    if (attached && snapshot_equal(&has, &snapshot)) {
        request->reply = message_pack("{s:I}", "age", (json_int_t)age);
        return true;
    }
    struct id database_id = field_id(source, "database_id");
    struct definitions_tag tag = head_tag(request->warehouse->heads, &database_id, &snapshot);
    struct hold *hold = begin_hold(request, source);
    if (!hand_over(request, hold, RIGHTS_READ, &snapshot, age, err)) {
        hold_close(hold, request->catalog);
        return false;
    }
    json_object_set_new(request->reply.body, "definitions", json_string(tag.text));
    return true;
}

static bool open_to_write(struct request *request, enum lease_patience patience, struct error *err)
{
    /* Only after a claim that waits does a duckling ask again which schemas it may write. */
    enum rights needed = patience == LEASE_WAIT ? RIGHTS_WRITE_SCHEMAS : RIGHTS_WRITE;
    const json_t *source = find_source(request, needed, err);
    if (!source)
        return false;
    struct hold *hold = begin_hold(request, source);
    struct snapshot snapshot;
    if (hold_take_lease(hold, request->catalog, patience, &snapshot, err) &&
        hand_over(request, hold, needed, &snapshot, 0, err))
        return true;
    hold_close(hold, request->catalog);
    return false;
}

static bool claim_if_free(struct request *request, struct error *err)
{
    return open_to_write(request, LEASE_IF_FREE, err);
}

static bool claim_if_idle(struct request *request, struct error *err)
{
    return open_to_write(request, LEASE_IF_IDLE, err);
}

static bool claim(struct request *request, struct error *err)
{
    return open_to_write(request, LEASE_WAIT, err);
}

static bool check_quota(struct request *request, struct error *err)
{
    const json_t *source = find_source(request, RIGHTS_READ, err);
    struct id database_id = field_id(source, "database_id");
    return source &&
           storage_check_quota(request->warehouse, request->catalog, &database_id, 0, err);
}

/* A statement is checked before it starts, so this is only for one that goes on and on. */
static bool check_long_write(struct request *request, struct error *err)
{
    struct id database_id;
    uint64_t pending = hold_unpublished(request->hold, &database_id);
    if (pending == 0 ||
        storage_check_quota(request->warehouse, request->catalog, &database_id, pending, err))
        return true;
    hold_write_off(request->hold);
    return false;
}

static bool create_object(struct request *request, struct error *err)
{
    enum object_kind kind = field_flag(request->body, "is_wal") ? OBJECT_WAL : OBJECT_SEGMENT;
    if (kind == OBJECT_SEGMENT && !check_long_write(request, err))
        return false;
    struct id id = {0};
    int fd = hold_create(request->hold, kind, &id, err);
    request->reply = message_pack("{s:s}", "object", id.text);
    request->reply.fd = fd;
    return fd >= 0;
}

static bool fetch_wal(struct request *request, struct error *err)
{
    return depot_fetch_wal(depot_of(request->warehouse->objects), request->transfer.copy,
                           request->transfer.wal_length, err);
}

static bool fetch_slots(struct request *request, struct error *err)
{
    return depot_fetch_slots(depot_of(request->warehouse->objects), request->transfer.copy,
                             (uint32_t)field_integer(request->body, "slot"),
                             (uint32_t)field_integer(request->body, "count"), err);
}

static bool store_slots(struct request *request, struct error *err)
{
    const struct buffer *blob = &request->frame.message.blob;
    struct reader reader = reader_of(blob->data, blob->length);
    struct slots slots = {0};
    for (size_t i = 0; i < COUNT_OF(slots.words); i++)
        slots.words[i] = reader_u64(&reader);
    if (!reader_done(&reader))
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid list of slots");
    return depot_store_slots(depot_of(request->warehouse->objects), request->transfer.copy, slots,
                             field_flag(request->body, "finish"), err);
}

static bool read_object(struct request *request, struct error *err)
{
    struct id id = field_id(request->body, "object");
    request->rest = fetch_wal;
    return (request->reply.fd = hold_read(request->hold, &id, &request->transfer, err)) >= 0;
}

static bool find_segment(struct request *request, struct error *err)
{
    struct id id = field_id(request->body, "object");
    request->rest = fetch_slots;
    return hold_find_segment(request->hold, &id, false, &request->transfer, err);
}

static bool find_own_segment(struct request *request, struct error *err)
{
    struct id id = field_id(request->body, "object");
    request->rest = store_slots;
    return hold_find_segment(request->hold, &id, true, &request->transfer, err);
}

static bool publish(struct request *request, struct error *err)
{
    const struct buffer *map = &request->frame.message.blob;
    struct snapshot snapshot = snapshot_from_json(json_object_get(request->body, "snapshot"));
    return hold_publish(request->hold, request->catalog, map->length ? map : NULL, snapshot.wals,
                        err);
}

static bool advance(struct request *request, struct error *err)
{
    struct wal_prefix wal = {field_id(request->body, "object"),
                             (uint64_t)MAX(field_integer(request->body, "length"), 0)};
    return hold_advance(request->hold, request->catalog, &wal, err);
}

/* The hold may have been closed already. */
static bool resign(struct request *request, struct error *err)
{
    struct hold *hold = hold_find(request->warehouse->holds, request->duckling,
                                  field_integer(request->body, "hold"), err);
    if (hold)
        hold_resign(hold, request->catalog);
    return true;
}

static bool close_hold(struct request *request, struct error *err UNUSED)
{
    hold_close(request->hold, request->catalog);
    return true;
}

static bool open_upload(struct request *request, struct error *err)
{
    const char *path = field_text_or(request->body, "path", "");
    return (request->reply.fd = uploads_open(request->warehouse, request->scope, path, err)) >= 0;
}

static bool open_scratch(struct request *request, struct error *err)
{
    return (request->reply.fd = warehouse_open_scratch(request->warehouse, err)) >= 0;
}

static bool note_definitions(struct request *request, struct error *err UNUSED)
{
    duckling_note_definitions(request->duckling, (uint64_t)field_integer(request->body, "version"));
    return true;
}

static bool find_result(struct request *request, struct error *err)
{
    return results_find(request->warehouse->results, request->duckling, &request->frame.message,
                        &request->reply, err);
}

static bool file_result(struct request *request, struct error *err)
{
    return results_file(request->warehouse->results, request->duckling, &request->frame.message,
                        err);
}

static bool run_operation(struct request *request, struct error *err)
{
    json_t *arguments = json_object_get(request->body, "arguments");
    int32_t session = (int32_t)field_integer(arguments, "process_id");
    json_object_del(arguments, "process_id");
    struct principal who = {
        .scope = *request->scope,
        .token_id = flocks_token_of(request->warehouse->flocks, request->duckling, session),
        .is_duckling = true,
    };
    json_t *result = warehouse_run(request->warehouse, &who,
                                   field_text_or(request->body, "operation", ""), arguments, err);
    request->reply = message_pack("{s:o?}", "result", result);
    return result != NULL;
}

static bool report(struct request *request, struct error *err)
{
    return usage_take_report(request->warehouse->usage, request->duckling, &request->frame.message,
                             &request->reply, err);
}

enum verb_manner {
    AT_ONCE,  /* on the thread that reads the duckling's socket */
    ON_HOLD,  /* the same, about one of its holds */
    MAY_WAIT, /* for a duckling or the store, so on another thread */
};

static const struct verb {
    const char *name;
    bool (*serve)(struct request *request, struct error *err);
    enum verb_manner manner;
} verbs[] = {
    {"advance", advance, ON_HOLD},
    {"publish", publish, ON_HOLD},
    {"create_object", create_object, ON_HOLD},
    {"read_object", read_object, ON_HOLD},
    {"fetch_slots", find_segment, ON_HOLD},
    {"store_slots", find_own_segment, ON_HOLD},
    {"close", close_hold, ON_HOLD},
    {"resign", resign, AT_ONCE},
    {"check_quota", check_quota, MAY_WAIT},
    {"list_sources", list_sources, AT_ONCE},
    {"open", open_to_read, AT_ONCE},
    {"open_derived", open_to_read, MAY_WAIT},
    {"claim_if_free", claim_if_free, AT_ONCE},
    {"claim_if_idle", claim_if_idle, MAY_WAIT},
    {"claim", claim, MAY_WAIT},
    {"open_upload", open_upload, MAY_WAIT},
    {"report", report, AT_ONCE},
    {"open_scratch", open_scratch, AT_ONCE},
    {"definitions", note_definitions, AT_ONCE},
    {"find_result", find_result, AT_ONCE},
    {"file_result", file_result, AT_ONCE},
    {"run", run_operation, MAY_WAIT},
};

static const struct verb *find_verb(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (text_equal(verbs[i].name, name))
            return &verbs[i];
    }
    return NULL;
}

static bool dispatch(struct request *request, struct error *err)
{
    if (!request->verb)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "unknown request");
    if (request->verb->manner == ON_HOLD) {
        request->hold = hold_find(request->warehouse->holds, request->duckling,
                                  field_integer(request->body, "hold"), err);
        if (!request->hold)
            return false;
    }
    return request->verb->serve(request, err);
}

static void answer(struct request *request, const struct error *failure)
{
    if (failure && error_is(failure, SQLSTATE_PROTOCOL_VIOLATION)) {
        log_error("duckling broke the protocol", failure, "{s:s}", "duckling",
                  duckling_name(request->duckling));
        duckling_kill(request->duckling);
    }
    copy_release(request->transfer.copy);
    duckling_answer(request->duckling, &request->frame, request->reply, failure);
}

static void postpone(struct request *request);

static void serve(struct request *request)
{
    struct error err;
    bool is_rest = request->transfer.copy != NULL;
    request->catalog = catalog_borrow(request->warehouse->catalogs);
    bool ok = is_rest ? request->rest(request, &err) : dispatch(request, &err);
    catalog_return(request->catalog);
    if (!is_rest && request->transfer.copy)
        postpone(request);
    else
        answer(request, ok ? NULL : &err);
}

static void serve_and_free(void *argument)
{
    struct request *request = argument;
    serve(request);
    duckling_end_request(request->duckling);
    duckling_release(request->duckling);
    free(request);
}

static void postpone(struct request *request)
{
    if (duckling_begin_request(request->duckling)) {
        duckling_retain(request->duckling);
        pool_run(request->warehouse->requests, serve_and_free,
                 memory_copy(request, sizeof *request));
    } else {
        struct error err;
        error_set(&err, SQLSTATE_INSUFFICIENT_RESOURCES, "too many statements are waiting at once");
        answer(request, &err);
    }
}

static void on_request(void *warehouse, struct duckling *duckling, struct frame *frame)
{
    struct request request = {
        .verb = find_verb(frame->verb),
        .warehouse = warehouse,
        .duckling = duckling,
        .frame = *frame,
        .scope = duckling_scope(duckling),
        .body = frame->message.body,
        .reply = MESSAGE_EMPTY,
    };
    if (request.verb && request.verb->manner == MAY_WAIT)
        postpone(&request);
    else
        serve(&request);
}

static void on_death(void *context, struct duckling *duckling)
{
    struct warehouse *warehouse = context;
    usage_note_death(warehouse->usage, duckling);
    results_forget_maker(warehouse->results, duckling);
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    holds_close_all(warehouse->holds, duckling, catalog);
    catalog_return(catalog);
}

const struct duckling_handler requests_handler = {.received = on_request, .died = on_death};
