#include "pg/message.h"

#include "base/error.h"
#include "base/text.h"

static void add_field(struct buffer *out, char code, const char *value)
{
    if (!*value)
        return;
    buffer_add(out, &code, 1);
    buffer_add_cstring(out, value);
}

void pg_add_report(struct buffer *out, enum pg_severity severity, const struct error *err)
{
    static const char *const names[] = {"NOTICE", "WARNING", "ERROR", "FATAL"};
    char position[16] = "";
    if (err->position > 0)
        text_write(position, sizeof position, "%u", err->position);

    size_t begun = pg_begin(out, severity >= PG_ERROR ? 'E' : 'N');
    add_field(out, 'S', names[severity]);
    add_field(out, 'V', names[severity]);
    add_field(out, 'C', err->sqlstate);
    add_field(out, 'M', err->message);
    add_field(out, 'H', err->hint);
    add_field(out, 'P', position);
    add_field(out, 'W', err->where);
    buffer_add_u8(out, 0);
    pg_end(out, begun);
}

void pg_decode_report(struct reader body, struct error *err)
{
    error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid ErrorResponse message");
    for (uint8_t code; (code = reader_u8(&body)) != 0;) {
        const char *value = reader_cstring(&body);
        int64_t position = 0;
        if (code == 'C')
            text_write(err->sqlstate, sizeof err->sqlstate, "%s", value);
        else if (code == 'M')
            text_write(err->message, sizeof err->message, "%s", value);
        else if (code == 'H')
            error_hint(err, "%s", value);
        else if (code == 'P' && text_to_integer(value, &position))
            err->position = (uint32_t)position;
    }
}
