#include "workspace/gateway.h"

#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "ipc/channel.h"
#include "shim/shim.h"
#include "store/snapshot_json.h"
#include "store/volume.h"

struct hold {
    json_int_t number;
    struct database *database; /* NULL for a draft */
};

bool gateway_call(const char *verb, struct message request, struct message *reply,
                  struct error *err)
{
    return channel_call(workspace.gateway, verb, request, 0, reply, err);
}

json_t *gateway_run(const char *operation, json_t *arguments, struct error *err)
{
    struct message request =
        message_pack("{s:s, s:O}", "operation", operation, "arguments", arguments);
    struct message reply = MESSAGE_EMPTY;
    json_t *result = gateway_call("run", request, &reply, err)
                         ? json_incref(json_object_get(reply.body, "result"))
                         : NULL;
    message_clear(&reply);
    return result;
}

/* `object` may be NULL. */
static int ask_for_descriptor(const char *verb, struct message request, struct id *object,
                              struct error *err)
{
    struct message reply;
    if (!gateway_call(verb, request, &reply, err))
        return -1;
    if (object)
        *object = field_id(reply.body, "object");
    int fd = reply.fd;
    reply.fd = -1;
    message_clear(&reply);
    return fd;
}

static int create_object(void *context, enum object_kind kind, struct id *id, struct error *err)
{
    const struct hold *hold = context;
    struct message request =
        message_pack("{s:I, s:b}", "hold", hold->number, "is_wal", kind == OBJECT_WAL);
    return ask_for_descriptor("create_object", request, id, err);
}

static int read_object(void *context, enum object_kind kind UNUSED, const struct id *id,
                       struct error *err)
{
    const struct hold *hold = context;
    struct message request = message_pack("{s:I, s:s}", "hold", hold->number, "object", id->text);
    return ask_for_descriptor("read_object", request, NULL, err);
}

static bool fetch_slots(void *context, const struct id *segment, uint32_t slot, uint32_t count,
                        struct error *err)
{
    const struct hold *hold = context;
    struct message request = message_pack("{s:I, s:s, s:i, s:i}", "hold", hold->number, "object",
                                          segment->text, "slot", (int)slot, "count", (int)count);
    return gateway_call("fetch_slots", request, NULL, err);
}

static bool store_slots(void *context, const struct id *segment, const struct slots *slots,
                        bool finish, struct error *err)
{
    const struct hold *hold = context;
    struct message request = message_pack("{s:I, s:s, s:b}", "hold", hold->number, "object",
                                          segment->text, "finish", finish);
    for (size_t i = 0; i < COUNT_OF(slots->words); i++)
        buffer_add_u64(&request.blob, slots->words[i]);
    return gateway_call("store_slots", request, NULL, err);
}

static bool publish_to(json_int_t hold, const struct buffer *map,
                       const struct wal_prefix wals[WAL_NAMES], struct error *err)
{
    struct snapshot snapshot = {0};
    memcpy(snapshot.wals, wals, sizeof snapshot.wals);
    struct message request =
        message_pack("{s:I, s:o}", "hold", hold, "snapshot", snapshot_to_json(&snapshot));
    if (map)
        buffer_add(&request.blob, map->data, map->length);
    return gateway_call("publish", request, NULL, err);
}

static bool publish(void *context, const struct buffer *map,
                    const struct wal_prefix wals[WAL_NAMES], struct error *err)
{
    const struct hold *hold = context;
    if (!hold->database)
        return true;
    bool ok = publish_to(hold->number, map, wals, err);
    if (map)
        hold->database->within_quota_until = 0;
    return ok;
}

bool gateway_publish_draft(const struct attach *attach, struct error *err)
{
    if (volume_wal_frames(attach->volume) > 0)
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "a checkpoint left the WAL as it was");
    struct buffer map = {0};
    volume_encode_map(attach->volume, &map);
    bool ok = publish_to(attach->hold, &map, (struct wal_prefix[WAL_NAMES]){0}, err);
    buffer_free(&map);
    return ok;
}

static bool advance(void *context, const struct wal_prefix *wal, struct error *err)
{
    const struct hold *hold = context;
    if (!hold->database)
        return true;
    struct message request = message_pack("{s:I, s:s, s:I}", "hold", hold->number, "object",
                                          wal->object.text, "length", (json_int_t)wal->length);
    return gateway_call("advance", request, NULL, err);
}

static void count_volume(struct database *database, int change)
{
    if (!database)
        return;
    workspace_lock();
    database->volumes += (size_t)change;
    workspace_announce();
    workspace_unlock();
}

static void give_back(json_int_t hold)
{
    channel_notify(workspace.gateway, "close", message_pack("{s:I}", "hold", hold));
}

void gateway_decline(const struct message *reply)
{
    give_back(field_integer(reply->body, "hold"));
}

static void close_hold(void *context)
{
    struct hold *hold = context;
    give_back(hold->number);
    count_volume(hold->database, -1);
    free(hold);
}

bool gateway_open_volume(struct database *database, const struct message *reply, bool writable,
                         struct attach *attach, struct error *err)
{
    static const struct volume_host on_disk = {create_object, read_object, publish, advance,
                                               .closed = close_hold};
    static const struct volume_host in_depot = {
        create_object,        read_object,         publish, advance, .closed = close_hold,
        .fetch = fetch_slots, .store = store_slots};
    const struct volume_host *host = field_flag(reply->body, "has_depot") ? &in_depot : &on_disk;

    struct hold *hold = memory_new(1, sizeof *hold);
    *hold = (struct hold){field_integer(reply->body, "hold"), database};
    *attach = (struct attach){
        .hold = hold->number,
        .snapshot = snapshot_from_json(json_object_get(reply->body, "snapshot")),
        .writable = writable,
        .is_whole = field_flag(reply->body, "is_whole"),
    };
    text_write(attach->definitions, sizeof attach->definitions, "%s",
               field_text_or(reply->body, "definitions", ""));
    count_volume(database, 1);
    const struct buffer *map = reply->blob.length > 0 ? &reply->blob : &workspace.blank_map;
    attach->volume = volume_open(&attach->snapshot, map, writable, host, hold, err);
    if (!attach->volume)
        close_hold(hold);
    return attach->volume != NULL;
}

bool gateway_open_draft(const struct message *order, struct attach *attach, struct error *err)
{
    return gateway_open_volume(NULL, order, true, attach, err);
}

static int open_upload(const char *path, struct error *err)
{
    return ask_for_descriptor("open_upload", message_pack("{s:s}", "path", path), NULL, err);
}

static int open_scratch(struct error *err)
{
    return ask_for_descriptor("open_scratch", MESSAGE_EMPTY, NULL, err);
}

void workspace_start(struct channel *gateway, const struct tenant *tenant)
{
    static const struct shim_host host = {open_upload, open_scratch};
    workspace.gateway = gateway;
    workspace.tenant = tenant;
    shim_connect(&host);
}
