#include "pg/frontend.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#define NULL_LENGTH UINT32_MAX

static bool finish(const struct reader *body, struct error *err)
{
    return reader_done(body) ||
           error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid message format");
}

static bool check_text(const char *text, struct error *err)
{
    return text_is_utf8(text, strlen(text)) ||
           error_set(err, SQLSTATE_INVALID_ENCODING, "invalid byte sequence for encoding \"UTF8\"");
}

/* Reads a count of items that take at least `size` bytes each. One that the message cannot hold
 * fails the reader, and reads as 0. */
static size_t read_count(struct reader *body, size_t size)
{
    size_t count = reader_u16(body);
    body->failed |= count > body->left / size;
    return body->failed ? 0 : count;
}

static bool read_formats(struct reader *body, bool **binary, size_t *count, struct error *err)
{
    *count = read_count(body, sizeof(uint16_t));
    *binary = memory_new(*count, sizeof **binary);
    for (size_t i = 0; i < *count; i++) {
        uint16_t code = reader_u16(body);
        if (code > 1)
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "unsupported format code: %u",
                             code);
        (*binary)[i] = code == 1;
    }
    return true;
}

bool pg_decode_query(struct reader body, const char **sql, struct error *err)
{
    *sql = reader_cstring(&body);
    return finish(&body, err) && check_text(*sql, err);
}

bool pg_decode_parse(struct reader body, struct pg_parse *parse, struct error *err)
{
    parse->statement = reader_cstring(&body);
    parse->sql = reader_cstring(&body);
    parse->type_count = read_count(&body, sizeof(uint32_t));
    parse->types = memory_new(parse->type_count, sizeof *parse->types);
    for (size_t i = 0; i < parse->type_count; i++)
        parse->types[i] = reader_u32(&body);
    return finish(&body, err) && check_text(parse->statement, err) && check_text(parse->sql, err);
}

static bool read_values(struct reader *body, const bool *binary, size_t format_count,
                        struct pg_bind *bind, struct error *err)
{
    bind->value_count = read_count(body, sizeof(uint32_t));
    if (format_count > 1 && format_count != bind->value_count && !body->failed)
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION,
                         "bind message has %zu parameter formats but %zu parameters", format_count,
                         bind->value_count);

    bind->values = memory_new(bind->value_count, sizeof *bind->values);
    for (size_t i = 0; i < bind->value_count; i++) {
        struct pg_value *value = &bind->values[i];
        uint32_t length = reader_u32(body);
        value->binary = format_count > 0 && binary[format_count > 1 ? i : 0];
        if (length != NULL_LENGTH) {
            value->bytes = reader_take(body, length);
            value->length = length;
        }
    }
    return true;
}

bool pg_decode_bind(struct reader body, struct pg_bind *bind, struct error *err)
{
    *bind = (struct pg_bind){0};
    bind->portal = reader_cstring(&body);
    bind->statement = reader_cstring(&body);
    bool *binary;
    size_t format_count;
    bool ok = read_formats(&body, &binary, &format_count, err) &&
              read_values(&body, binary, format_count, bind, err) &&
              read_formats(&body, &bind->binary, &bind->binary_count, err) && finish(&body, err) &&
              check_text(bind->portal, err) && check_text(bind->statement, err);
    free(binary);
    return ok;
}

bool pg_decode_target(struct reader body, struct pg_target *target, struct error *err)
{
    uint8_t kind = reader_u8(&body);
    target->is_portal = kind == 'P';
    target->name = reader_cstring(&body);
    body.failed |= kind != 'P' && kind != 'S';
    return finish(&body, err) && check_text(target->name, err);
}

bool pg_decode_execute(struct reader body, struct pg_execute *execute, struct error *err)
{
    execute->portal = reader_cstring(&body);
    uint32_t limit = reader_u32(&body);
    execute->row_limit = limit == 0 || limit > INT32_MAX ? UINT64_MAX : limit;
    return finish(&body, err) && check_text(execute->portal, err);
}
