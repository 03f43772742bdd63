/* s3/reply.h - the XML that an S3 server answers with. */
#ifndef BROOD_S3_REPLY_H
#define BROOD_S3_REPLY_H

#include <jansson.h>

#include "base/buffer.h"

/* Returns {objects: [{key, etag}], next, code, message}, each but the first only if the reply has
 * it, for the caller to own. NULL if it is neither a listing nor an error. */
MUST_USE json_t *reply_parse(const struct buffer *xml);

#endif
