/* sync/settings.h - what a user may say about a connection, a dataset or a target. */
#ifndef BROOD_SYNC_SETTINGS_H
#define BROOD_SYNC_SETTINGS_H

#include <jansson.h>

#include "base/error.h"

/* These refuse what is missing, malformed or would be ignored, with 22023, and write the defaults
 * into `settings`. `type` is that of the connection. No message quotes a credential. */
MUST_USE bool settings_check_connection(json_t *settings, const char *allow, struct error *err);
MUST_USE bool settings_check_dataset(json_t *settings, const char *type, struct error *err);
MUST_USE bool settings_check_target(json_t *settings, const char *type, struct error *err);

/* Moves the credentials out of a connection's options. The caller owns the result. */
MUST_USE json_t *settings_take_credentials(json_t *options);

/* Applies a JSON merge patch (RFC 7386). */
void settings_patch(json_t *settings, json_t *patch);

/* Whether credentials would be sent to another place, or be less well protected on the way. */
bool settings_moved(const json_t *before, const json_t *after);

/* Whether rows that were read under the one say nothing about what to read under the other. */
bool settings_need_reload(const json_t *before, const json_t *after);

/* The time between runs, or 0. */
int64_t settings_interval(const json_t *settings);

#endif
