/* meter/meter.h - what each session uses: its turns, its CPU time and its statements. All that is
 * noted in memory, and a thread of its own reports it to the gateway a few times a second.
 *
 * The kernel counts CPU time for threads and for the process, but DuckDB's helper threads work for
 * any statement. So a session is charged the larger of its own thread's time, and an equal part of
 * the process's time for as long as it has a turn. */
#ifndef BROOD_METER_METER_H
#define BROOD_METER_METER_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/macros.h"

struct channel;
struct error;
struct guest;
struct id;
struct meter; /* belongs to its session's thread */

/* Starts the reporting thread. `gateway` is borrowed for good. */
MUST_USE bool meters_start(struct channel *gateway, struct error *err);

/* Reports now, and returns when the gateway has it. */
void meters_report(void);

/* Cancels that statement of that connection, if it is running. */
void meters_cancel(const struct id *connection_id, int64_t number, const struct error *why);

/* `options` (borrowed) holds `process_id` and perhaps `session_name`; and for a token whose CPU
 * time is limited, `token_id` and `cpu_limit`. */
MUST_USE struct meter *meter_new(struct guest *guest, const json_t *options);
void meter_free(struct meter *meter);

/* Fails with 53400 while the token has used up its CPU time. */
MUST_USE bool meter_check(const struct meter *meter, struct error *err);

/* Inside a visit, before work in DuckDB that may be long. Does nothing if it has a turn. */
MUST_USE bool meter_take_turn(struct meter *meter, struct error *err);

/* Returns whether it had one. */
bool meter_drop_turn(struct meter *meter);
bool meter_has_turn(const struct meter *meter);

struct outcome {
    const char *tag;             /* may be NULL */
    const struct error *failure; /* NULL for a success */
    bool cache_hit;
    int64_t bytes_in;
    int64_t bytes_out;
};

/* These bracket a statement. Its texts are borrowed until it ends; `application` is then freed. */
void meter_begin(struct meter *meter, const char *sql, char *application);
void meter_end(struct meter *meter, const struct outcome *outcome);

#endif
