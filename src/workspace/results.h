/* workspace/results.h - a duckling's way to the result cache. Called inside a visit.
 *
 * A key names the snapshots that its value came from, so a value is never out of date and nothing
 * is ever invalidated. An empty value says that the key's result cannot be kept. */
#ifndef BROOD_WORKSPACE_RESULTS_H
#define BROOD_WORKSPACE_RESULTS_H

#include "base/buffer.h"
#include "workspace/guest.h"

enum lookup {
    LOOKUP_FOUND,
    LOOKUP_MAKE,   /* others will wait, so results_file() must follow */
    LOOKUP_FAILED, /* the visit was cancelled, or the gateway has gone */
};

/* Appends the key's value to `value`, waiting while another session makes it. */
MUST_USE enum lookup results_look_up(struct guest *guest, const struct buffer *key,
                                     struct buffer *value, struct error *err);

/* With `value` NULL, one of those who wait makes it instead. */
void results_file(const struct buffer *key, const struct buffer *value);

/* From the gateway: a value that someone here waits for has been filed. Does not block. */
void results_note_filing(void);

#endif
