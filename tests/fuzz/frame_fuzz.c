/* What a duckling sends the gateway. A frame that decodes must come back the same when it is
 * encoded and decoded again, and any failure that it reports must fit an error. */
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "ipc/frame.h"

static bool frames_equal(const struct frame *one, const struct frame *other)
{
    const struct buffer *blob = &one->message.blob;
    return one->kind == other->kind && one->serial == other->serial &&
           one->has_fd == other->has_fd && text_equal(one->verb, other->verb) &&
           json_equal(one->message.body, other->message.body) &&
           blob->length == other->message.blob.length &&
           (blob->length == 0 || memcmp(blob->data, other->message.blob.data, blob->length) == 0);
}

static void check(const struct frame *frame)
{
    struct buffer bytes = {0};
    frame_encode(frame, &bytes);
    struct reader reader = reader_of(bytes.data, bytes.length);
    size_t size = reader_u32(&reader);
    struct frame again;
    if (size != reader.left || !frame_decode(reader, &again) || !frames_equal(frame, &again))
        abort();
    message_clear(&again.message);
    buffer_free(&bytes);

    struct error err;
    message_to_error(&frame->message, &err);
    if (strlen(err.sqlstate) > 5 || !text_is_utf8(err.message, strlen(err.message)))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct frame frame;
    if (frame_decode(reader_of(data, size), &frame))
        check(&frame);
    message_clear(&frame.message);
    return 0;
}
