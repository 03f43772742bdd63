/* Every decoder of a client's messages, on every input. What one yields must lie in the message. */
#include <stdlib.h>

#include "base/error.h"
#include "pg/call.h"
#include "pg/frontend.h"

static void check_inside(struct reader body, const char *bytes, size_t length)
{
    if (bytes < body.next || length > body.left - (size_t)(bytes - body.next))
        abort();
}

static void check_text(struct reader body, const char *text)
{
    check_inside(body, text, strlen(text) + 1);
}

static void decode_bind(struct reader body, struct error *err)
{
    struct pg_bind bind;
    if (pg_decode_bind(body, &bind, err)) {
        check_text(body, bind.portal);
        check_text(body, bind.statement);
        for (size_t i = 0; i < bind.value_count; i++) {
            if (bind.values[i].bytes)
                check_inside(body, bind.values[i].bytes, bind.values[i].length);
        }
    }
    free(bind.values);
    free(bind.binary);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader body = reader_of(data, size);
    struct error err;
    decode_bind(body, &err);

    const char *sql;
    if (pg_decode_query(body, &sql, &err))
        check_text(body, sql);

    struct pg_parse parse;
    if (pg_decode_parse(body, &parse, &err)) {
        check_text(body, parse.statement);
        check_text(body, parse.sql);
    }
    free(parse.types);

    struct pg_target target;
    if (pg_decode_target(body, &target, &err))
        check_text(body, target.name);

    struct pg_execute execute;
    if (pg_decode_execute(body, &execute, &err))
        check_text(body, execute.portal);

    struct pg_call call;
    if (pg_decode_call(body, &call, &err)) {
        check_text(body, call.sql);
        check_text(body, call.parameters);
    }
    return 0;
}
