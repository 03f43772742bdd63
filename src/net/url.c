#include "net/url.h"

#include <event2/http.h>

#include "base/memory.h"

void url_encode(struct buffer *out, const char *text)
{
    char *encoded = evhttp_uriencode(text, -1, 0);
    buffer_add_text(out, encoded);
    free(encoded);
}

char *url_decode(const char *text, size_t length)
{
    char *encoded = memory_copy(text, length);
    char *decoded = evhttp_uridecode(encoded, 0, NULL);
    free(encoded);
    return decoded;
}
