/* session/settings.h - the values of one session's settings. As in PostgreSQL, a change is undone
 * with its transaction. DuckDB learns of it when the next statement starts.
 *
 * SQL functions get, set and list them from DuckDB's threads; all else is for the session's. */
#ifndef BROOD_SESSION_SETTINGS_H
#define BROOD_SESSION_SETTINGS_H

#include <stdint.h>

#include "engine/engine.h"

struct buffer;
struct settings;
struct tenant;

/* What the session itself acts on. Durations are 0 for none. */
struct policy {
    int64_t statement_timeout; /* within the token's limit */
    int64_t transaction_idle_timeout;
    int64_t idle_timeout;
    int64_t max_staleness;
    char isolation[20];
    bool repeats_reads; /* the transaction was promised one snapshot */
    bool read_only;
    bool warns;
    bool caches;
};

/* The values at one moment of a transaction. */
struct settings_mark {
    json_t *current;
    json_t *lasting;
};

/* `options` is as in session.h. Fails if a start-up setting is unknown or invalid. */
MUST_USE struct settings *settings_new(const struct tenant *tenant, const json_t *options,
                                       struct error *err);

/* Accepts NULL. */
void settings_free(struct settings *settings);

/* A NULL value resets it. A `local` one lasts until the transaction ends. A name with a dot in it
 * is the client's own, and may hold any text. */
MUST_USE bool settings_set(struct settings *settings, const char *name, const char *value,
                           bool local, struct error *err);
void settings_reset_all(struct settings *settings);

/* The caller frees it. NULL if there is no such setting. */
MUST_USE char *settings_get(struct settings *settings, const char *name);

/* The same, but for what RESET would make it. */
MUST_USE char *settings_get_initial(struct settings *settings, const char *name);

/* Adds the values that can change a result, bar the search path. */
void settings_add_fingerprint(struct settings *settings, struct buffer *out);

struct policy settings_policy(struct settings *settings);
int64_t settings_process_id(const struct settings *settings);

void settings_commit(struct settings *settings);
void settings_roll_back(struct settings *settings);

MUST_USE struct settings_mark settings_mark(struct settings *settings);
void settings_restore(struct settings *settings, const struct settings_mark *mark);
void settings_unmark(struct settings_mark *mark);

/* Adds a ParameterStatus for each value that the client has not been told. */
void settings_report(struct settings *settings, struct buffer *out);

/* Whether the connection has been given any of DuckDB's options. */
bool settings_override_engine(struct settings *settings);

/* Gives the connection DuckDB's defaults, until settings_apply_options(). */
MUST_USE bool settings_suspend_options(struct settings *settings, struct connection *connection,
                                       struct error *err);

/* These pass changes on to DuckDB. The second runs SQL, so it belongs inside a visit. */
MUST_USE bool settings_apply_options(struct settings *settings, struct connection *connection,
                                     struct error *err);
MUST_USE bool settings_apply_path(struct settings *settings, struct connection *connection,
                                  struct error *err);

/* Says that DuckDB's search path has been changed by other means. */
void settings_forget_path(struct settings *settings);

#endif
