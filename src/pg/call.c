#include "pg/call.h"

#include "base/error.h"
#include "base/text.h"
#include "pg/message.h"

void pg_add_call(struct buffer *out, const struct pg_call *call)
{
    size_t begun = pg_begin(out, PG_CALL);
    buffer_add_u8(out, (uint8_t)call->format);
    buffer_add_cstring(out, call->sql);
    buffer_add_cstring(out, call->parameters);
    pg_end(out, begun);
}

bool pg_decode_call(struct reader body, struct pg_call *call, struct error *err)
{
    call->format = reader_u8(&body);
    call->sql = reader_cstring(&body);
    call->parameters = reader_cstring(&body);
    return (reader_done(&body) && row_format_is_document(call->format) &&
            text_is_utf8(call->sql, strlen(call->sql))) ||
           error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid Call message");
}
