/* However a text is cut into pieces, it has the same witnesses. */
#include <assert.h>
#include <string.h>

#include "load/witness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct buffer witnesses_of(const uint8_t *data, size_t size, size_t piece)
{
    struct witnesses *witnesses = witnesses_new();
    struct buffer text = {0};
    bool ok = true;
    for (size_t at = 0; ok && at < size; at += piece) {
        buffer_add(&text, data + at, MIN(piece, size - at));
        ok = witnesses_take(witnesses, &text);
    }
    const struct buffer *found = ok ? witnesses_finish(witnesses) : NULL;
    text.length = 0;
    if (found)
        buffer_add(&text, found->data, found->length);
    witnesses_free(witnesses);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer whole = witnesses_of(data, size, size);
    struct buffer pieces = witnesses_of(data, size, 1 + size / 16);
    assert(whole.length == pieces.length);
    assert(memcmp(buffer_text(&whole), buffer_text(&pieces), whole.length) == 0);
    buffer_free(&whole);
    buffer_free(&pieces);
    return 0;
}
