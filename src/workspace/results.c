#include "workspace/results.h"

#include "base/field.h"
#include "cache/lru.h"
#include "ipc/channel.h"
#include "workspace/gateway.h"

/* Small values are also kept here, which spares a hit the round trip to the gateway. */
#define NEARBY_BUDGET     (2 * MIB)
#define NEARBY_MOST_VALUE (64 * KIB)

/* Under the workspace's lock. */
static struct lru *nearby;
static uint64_t filings;

static void keep_nearby(const struct buffer *key, const char *value, size_t length)
{
    if (length > NEARBY_MOST_VALUE)
        return;
    workspace_lock();
    if (!nearby)
        nearby = lru_new(NEARBY_BUDGET);
    lru_put(nearby, key, value, length);
    workspace_unlock();
}

static bool await_filing(struct guest *guest, uint64_t seen, struct error *err)
{
    workspace_lock();
    while (filings == seen && !guest->troubled)
        workspace_wait(FOR_EVER);
    workspace_unlock();
    return guest_check(guest, err);
}

enum lookup results_look_up(struct guest *guest, const struct buffer *key, struct buffer *value,
                            struct error *err)
{
    for (;;) {
        workspace_lock();
        bool found = nearby && lru_get(nearby, key, value);
        uint64_t seen = filings;
        workspace_unlock();
        if (found)
            return LOOKUP_FOUND;

        struct message request = MESSAGE_EMPTY;
        struct message reply;
        buffer_add(&request.blob, key->data, key->length);
        if (!gateway_call("find_result", request, &reply, err))
            return LOOKUP_FAILED;
        bool make = field_flag(reply.body, "make");
        found = field_flag(reply.body, "found");
        if (found) {
            keep_nearby(key, reply.blob.data, reply.blob.length);
            buffer_add(value, reply.blob.data, reply.blob.length);
        }
        message_clear(&reply);
        if (found || make)
            return found ? LOOKUP_FOUND : LOOKUP_MAKE;
        if (!await_filing(guest, seen, err))
            return LOOKUP_FAILED;
    }
}

void results_file(const struct buffer *key, const struct buffer *value)
{
    struct message notice =
        message_pack("{s:I, s:b}", "key_length", (json_int_t)key->length, "made", value != NULL);
    buffer_add(&notice.blob, key->data, key->length);
    if (value) {
        buffer_add(&notice.blob, value->data, value->length);
        keep_nearby(key, value->data, value->length);
    }
    channel_notify(workspace.gateway, "file_result", notice);
}

void results_note_filing(void)
{
    workspace_lock();
    filings++;
    workspace_announce();
    workspace_unlock();
}
