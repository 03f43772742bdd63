/* net/url.h - percent-encoding. */
#ifndef BROOD_NET_URL_H
#define BROOD_NET_URL_H

#include "base/buffer.h"

/* Appends `text` so that it stays one segment of a path, or one value of a query. */
void url_encode(struct buffer *out, const char *text);

/* The caller frees the result. */
MUST_USE char *url_decode(const char *text, size_t length);

#endif
