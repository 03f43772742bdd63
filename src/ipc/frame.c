#include "ipc/frame.h"

#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "base/text.h"

struct message message_pack(const char *format, ...)
{
    struct message message = MESSAGE_EMPTY;
    va_list arguments;
    va_start(arguments, format);
    message.body = json_vpack_ex(NULL, 0, format, arguments);
    va_end(arguments);
    return message;
}

void message_clear(struct message *message)
{
    json_decref(message->body);
    buffer_free(&message->blob);
    file_close(&message->fd);
    *message = MESSAGE_EMPTY;
}

static int add_json(const char *bytes, size_t length, void *out)
{
    buffer_add(out, bytes, length);
    return 0;
}

void frame_encode(const struct frame *frame, struct buffer *out)
{
    size_t start = out->length;
    buffer_add_u32(out, 0);
    buffer_add_u8(out, (uint8_t)frame->kind);
    buffer_add_u8(out, frame->has_fd);
    buffer_add_u32(out, frame->serial);
    buffer_add_cstring(out, frame->verb);
    buffer_add_u32(out, (uint32_t)frame->message.blob.length);
    buffer_add(out, frame->message.blob.data, frame->message.blob.length);
    if (frame->message.body)
        json_dump_callback(frame->message.body, add_json, out, JSON_COMPACT);
    buffer_patch_u32(out, start, (uint32_t)(out->length - start - 4));
}

bool frame_decode(struct reader bytes, struct frame *frame)
{
    *frame = (struct frame){.message = MESSAGE_EMPTY};
    uint8_t kind = reader_u8(&bytes);
    frame->has_fd = reader_u8(&bytes) != 0;
    frame->serial = reader_u32(&bytes);
    const char *verb = reader_cstring(&bytes);
    size_t blob_length = reader_u32(&bytes);
    const char *blob = reader_take(&bytes, blob_length);
    if (bytes.failed || kind > FRAME_FAILURE || strlen(verb) >= sizeof frame->verb)
        return false;

    frame->kind = (enum frame_kind)kind;
    text_write(frame->verb, sizeof frame->verb, "%s", verb);
    buffer_add(&frame->message.blob, blob, blob_length);
    frame->message.body = bytes.left ? json_loadb(bytes.next, bytes.left, 0, NULL) : json_object();
    return json_is_object(frame->message.body);
}

struct message message_of_error(const struct error *err)
{
    return message_pack("{s:s, s:s, s:s}", "sqlstate", err->sqlstate, "message", err->message,
                        "hint", err->hint);
}

bool message_to_error(const struct message *message, struct error *err)
{
    error_set(err, field_text_or(message->body, "sqlstate", SQLSTATE_INTERNAL_ERROR), "%s",
              field_text_or(message->body, "message", "unreadable error"));
    return error_hint(err, "%s", field_text_or(message->body, "hint", ""));
}

bool frame_take_answer(struct frame *answer, struct message *reply, struct error *err)
{
    bool ok = answer->kind == FRAME_REPLY || message_to_error(&answer->message, err);
    if (ok && reply)
        *reply = answer->message;
    else
        message_clear(&answer->message);
    return ok;
}
