/* base/log.h - structured logs: one JSON object a line, on standard error, from any thread.
 *
 *     log_info("duckling started", "{s:s, s:i}", "duckling", name, "pid", pid);
 *
 * `fields` is a json_pack() format, so users' text stays inside a JSON string. Never pass a
 * token, a share URL or SQL text. */
#ifndef BROOD_BASE_LOG_H
#define BROOD_BASE_LOG_H

struct error;

void log_info(const char *event, const char *fields, ...);
void log_warning(const char *event, const char *fields, ...);

/* Adds the error's code, message and context to the fields. */
void log_error(const char *event, const struct error *err, const char *fields, ...);

#endif
