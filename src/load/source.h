/* load/source.h - the bytes of an upload, which may be gzipped. */
#ifndef BROOD_LOAD_SOURCE_H
#define BROOD_LOAD_SOURCE_H

#include "base/buffer.h"
#include "warehouse/warehouse.h"

#define ENCODING_HINT "Name the file's encoding, as in --encoding windows-1252."

struct source {
    struct warehouse *warehouse;
    const struct principal *who;
    char *path;         /* as SQL names it */
    struct buffer head; /* its first bytes, unzipped */
    bool is_whole;      /* in `head` */
    bool is_gzipped;
};

/* Fills in the rest from the first three fields. */
MUST_USE bool source_read_head(struct source *source, struct error *err);

/* Makes the source a new upload: a copy in UTF-8, without a byte order mark. With a CSV file's
 * `delimiter`, which may be NULL, its rows also get one kind of line end, and lines of spaces
 * become empty. Quoted text and the numbers of lines stay as they are. */
MUST_USE bool source_rewrite(struct source *source, const char *encoding, const char *delimiter,
                             struct error *err);

/* Stores a JSON file's witnesses (see witness.h) as a new upload, and sets `*path`, which the
 * caller frees. That stays NULL if the file can have none. */
MUST_USE bool source_store_witnesses(const struct source *source, char **path, struct error *err);

void source_free(struct source *source);

#endif
