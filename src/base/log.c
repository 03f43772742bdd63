#include "base/log.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"

static void emit(const char *level, const char *event, const struct error *err, const char *fields,
                 va_list arguments)
{
    json_auto_t *line = json_pack("{s:s, s:s, s:s}", "time", clock_format(clock_wall()).text,
                                  "level", level, "event", event);
    json_object_update_new(line, json_vpack_ex(NULL, 0, fields, arguments));
    if (err) {
        json_object_set_new(line, "sqlstate", json_string(err->sqlstate));
        json_object_set_new(line, "message", json_string(err->message));
        if (err->context[0])
            json_object_set_new(line, "context", json_string(err->context));
    }
    char *text = json_dumps(line, JSON_COMPACT);
    if (text)
        fprintf(stderr, "%s\n", text);
    free(text);
}

void log_info(const char *event, const char *fields, ...)
{
    va_list arguments;
    va_start(arguments, fields);
    emit("info", event, NULL, fields, arguments);
    va_end(arguments);
}

void log_warning(const char *event, const char *fields, ...)
{
    va_list arguments;
    va_start(arguments, fields);
    emit("warning", event, NULL, fields, arguments);
    va_end(arguments);
}

void log_error(const char *event, const struct error *err, const char *fields, ...)
{
    va_list arguments;
    va_start(arguments, fields);
    emit("error", event, err, fields, arguments);
    va_end(arguments);
}
