#include "engine/builder.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "pg/array.h"
#include "pg/binary.h"
#include "pg/literal.h"
#include "pg/numeric.h"
#include "pg/plain.h"
#include "pg/scan.h"
#include "pg/types.h"

/* The members of a nested value, while they are gathered. */
struct values {
    duckdb_v2_value_handle *items;
    size_t count;
    size_t capacity;
};

static duckdb_v2_value_handle *values_add(struct values *values)
{
    if (values->count == values->capacity) {
        values->capacity = MAX(8, 2 * values->capacity);
        values->items = memory_resize(values->items, values->capacity, sizeof *values->items);
    }
    values->items[values->count] = NULL;
    return &values->items[values->count++];
}

static void values_free(struct values *values)
{
    for (size_t i = 0; i < values->count; i++)
        duckdb_v2_value_destroy(&values->items[i]);
    free(values->items);
}

void builder_clear(struct builder *builder)
{
    buffer_free(&builder->text);
    buffer_free(&builder->literal);
}

bool builder_text(struct builder *builder, const struct pg_value *value, struct reader *text,
                  struct error *err)
{
    *text = reader_of(value->bytes, value->length);
    if (value->binary && !pg_type_is_string(value->oid)) {
        builder->text.length = 0;
        if (!pg_binary_to_text(value->oid, *text, &builder->text, err))
            return false;
        *text = reader_of(builder->text.data, builder->text.length);
    }
    if (duckdb_v2_validate_utf8(&(duckdb_v2_str){text->next, text->left}, NULL))
        return error_set(err, SQLSTATE_INVALID_ENCODING,
                         "invalid byte sequence for encoding \"UTF8\"");
    return true;
}

/* Scalars */

bool builder_adapt(struct builder *builder, const struct column *column, struct reader *text,
                   struct error *err)
{
    struct pg_numeric number;
    if (!pg_literal_adapt(column->pg.oid, text, &builder->literal, err))
        return false;
    if (column->pg.oid != OID_NUMERIC || (builder->may_round && column->kind == KIND_DECIMAL) ||
        (pg_numeric_parse(*text, &number) && number.needed_scale <= column->scale))
        return true;
    return pg_literal_fail_range(OID_NUMERIC, *text, err);
}

/* Replaces `*value`. After a failure there is none. */
static bool cast(struct builder *builder, duckdb_v2_value_handle *value,
                 duckdb_v2_logical_type_handle type, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_value_handle source = *value;
    bool failed = duckdb_v2_value_cast(builder->factory, source, type, value, &info);
    duckdb_v2_value_destroy(&source);
    if (!failed)
        return true;
    engine_fail(&info, err);
    if (text_after(err->sqlstate,
                   "22")) /* DuckDB calls every failed cast of a value invalid input */
        error_set(err, SQLSTATE_INVALID_TEXT, "%s", err->message);
    return false;
}

static bool make_text(struct builder *builder, struct reader text, bool is_blob,
                      duckdb_v2_value_handle *out, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_str bytes = {text.next, text.left};
    bool failed = is_blob ? duckdb_v2_value_create_blob(builder->factory, &bytes, out, &info)
                          : duckdb_v2_value_create_varchar(builder->factory, &bytes, out, &info);
    return !failed || engine_fail(&info, err);
}

static bool make_null(struct builder *builder, duckdb_v2_logical_type_handle type,
                      duckdb_v2_value_handle *out, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    return !duckdb_v2_value_create_null(builder->factory, type, out, &info) ||
           engine_fail(&info, err);
}

static bool make_json(struct builder *builder, struct reader text, duckdb_v2_value_handle *out,
                      struct error *err)
{
    duckdb_v2_logical_type_handle json = column_text_type(builder->factory, true);
    bool ok = make_text(builder, text, false, out, err) && cast(builder, out, json, err);
    duckdb_v2_logical_type_destroy(&json);
    return ok;
}

/* DuckDB names its own types and the rewritten text; clients know Postgres's and their own. */
static bool reword(const struct column *column, struct reader text, struct error *err)
{
    bool is_number = column->kind >= KIND_SIGNED && column->kind <= KIND_DECIMAL;
    if (column->kind < KIND_BIT || !error_is(err, SQLSTATE_INVALID_TEXT))
        return false;
    if (is_number || strstr(err->message, "out of range"))
        return pg_literal_fail_range(column->pg.oid, text, err);
    return pg_literal_fail_syntax(column->pg.oid, text, err);
}

/* A VARCHAR or a BLOB that casts to the column's type. */
static bool stage_scalar(struct builder *builder, const struct column *column, struct reader text,
                         duckdb_v2_value_handle *out, struct error *err)
{
    return builder_adapt(builder, column, &text, err) &&
           make_text(builder, text, column->kind == KIND_BLOB, out, err);
}

/* A TIMESTAMP ignores an offset, and pgjdbc sends one with each. */
static struct reader without_offset(struct reader text)
{
    const char *end = text.next + text.left;
    if (text.left > 3 && (end[-3] == '+' || end[-3] == '-') && is_digit(end[-2]) &&
        is_digit(end[-1]))
        text.left -= 3;
    return text;
}

/* Casting one value takes DuckDB longer than storing it. False if it must be cast all the same. */
static bool build_plain(duckdb_v2_factory_handle factory, const struct column *column,
                        struct reader text, duckdb_v2_value_handle *out)
{
    int64_t number;
    int32_t days;
    double real;
    switch (column->id) {
    case TYPE_ID(SMALLINT):
        return pg_plain_integer(text, &number) && number == (int16_t)number &&
               !duckdb_v2_value_create_smallint(factory, (int16_t)number, out, NULL);
    case TYPE_ID(INTEGER):
        return pg_plain_integer(text, &number) && number == (int32_t)number &&
               !duckdb_v2_value_create_int(factory, (int32_t)number, out, NULL);
    case TYPE_ID(BIGINT):
        return pg_plain_integer(text, &number) &&
               !duckdb_v2_value_create_bigint(factory, number, out, NULL);
    case TYPE_ID(DOUBLE):
        return pg_plain_double(text, &real) &&
               !duckdb_v2_value_create_double(factory, real, out, NULL);
    case TYPE_ID(DATE):
        return pg_plain_date(text, &days) && !duckdb_v2_value_create_date(factory, days, out, NULL);
    case TYPE_ID(TIMESTAMP):
        return pg_plain_timestamp(without_offset(text), &number) &&
               !duckdb_v2_value_create_timestamp(factory, number, out, NULL);
    default:
        return false;
    }
}

static bool build_scalar(struct builder *builder, const struct column *column, struct reader text,
                         duckdb_v2_value_handle *out, struct error *err)
{
    if (build_plain(builder->factory, column, text, out))
        return true;
    bool is_variant = column->id == TYPE_ID(VARIANT);
    if (!(is_variant && make_json(builder, text, out, err)) &&
        !stage_scalar(builder, column, text, out, err))
        return false;
    return column->pg.oid == OID_BYTEA || (column->kind == KIND_TEXT && !column->needs_cast) ||
           cast(builder, out, column->type, err) || reword(column, text, err);
}

/* Arrays */

static bool make_list(struct builder *builder, const struct column *column,
                      duckdb_v2_logical_type_handle item_type, const struct values *items,
                      duckdb_v2_value_handle *out, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    if (duckdb_v2_value_create_list(builder->factory, item_type, items->items, items->count, out,
                                    &info))
        return engine_fail(&info, err);
    return cast(builder, out, column->type, err);
}

/* From just after an opening brace. Plain elements stay text until the whole list is cast. */
static bool build_dimension(struct builder *builder, const struct column *column,
                            struct pg_array *array, struct reader whole,
                            duckdb_v2_value_handle *out, struct error *err)
{
    const struct column *child = column->children;
    bool staged = child->kind >= KIND_BIT && child->kind < KIND_LIST;
    duckdb_v2_logical_type_handle text_type = column_text_type(builder->factory, false);
    duckdb_v2_logical_type_handle item_type = staged ? text_type : child->type;
    struct values items = {0};
    bool ok = true;
    for (enum pg_array_step step; ok && (step = pg_array_next(array)) != ARRAY_CLOSE;) {
        duckdb_v2_value_handle *item = values_add(&items);
        struct reader text = reader_of(array->element.data, array->element.length);
        if (step == ARRAY_NULL)
            ok = make_null(builder, item_type, item, err);
        else if (step == ARRAY_OPEN && child->dimensions)
            ok = build_dimension(builder, child, array, whole, item, err);
        else if (step != ARRAY_ELEMENT || child->dimensions)
            ok = pg_literal_fail_syntax(column->pg.oid, whole, err);
        else if (staged)
            ok = stage_scalar(builder, child, text, item, err);
        else
            ok = builder_build(builder, child, &text, item, err);
    }
    ok = ok && make_list(builder, column, item_type, &items, out, err);
    values_free(&items);
    duckdb_v2_logical_type_destroy(&text_type);
    return ok;
}

static bool build_array(struct builder *builder, const struct column *column, struct reader text,
                        duckdb_v2_value_handle *out, struct error *err)
{
    struct pg_array array = {.text = text};
    bool ok = pg_array_next(&array) == ARRAY_OPEN
                  ? build_dimension(builder, column, &array, text, out, err)
                  : pg_literal_fail_syntax(column->pg.oid, text, err);
    if (ok && pg_array_next(&array) != ARRAY_END) {
        duckdb_v2_value_destroy(out);
        ok = pg_literal_fail_syntax(column->pg.oid, text, err);
    }
    buffer_free(&array.element);
    return ok;
}

/* JSON. It is taken apart here, not by DuckDB's cast, so that what it holds is read by the same
 * rules as any other value, and not by jansson, which would round long numbers. */

/* The next key or value within an object or array that is known to be valid; empty at its end. */
static struct reader take_json(struct reader *json)
{
    size_t length = 0;
    size_t depth = 0;
    for (bool quoted = false; length < json->left; length++) {
        char byte = json->next[length];
        if (byte == '"')
            quoted = !quoted;
        else if (quoted)
            length += byte == '\\';
        else if (depth == 0 && (byte == ',' || byte == ':' || byte == '}' || byte == ']'))
            break;
        else
            depth += (size_t)((byte == '{' || byte == '[') - (byte == '}' || byte == ']'));
    }
    struct reader taken = scan_trim(reader_of(reader_take(json, length), length));
    reader_take(json, MIN(json->left, 1));
    return taken;
}

static json_t *load_string(struct reader json)
{
    return scan_peek(&json) == '"'
               ? json_loadb(json.next, json.left, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL)
               : NULL;
}

static bool build_members(struct builder *builder, const struct column *column, struct reader json,
                          duckdb_v2_value_handle *out, struct error *err);

static bool build_json(struct builder *builder, const struct column *column, struct reader json,
                       duckdb_v2_value_handle *out, struct error *err)
{
    if (scan_is(json, "null"))
        return make_null(builder, column->type, out, err);
    json_auto_t *string = column->kind == KIND_JSON ? NULL : load_string(json);
    if (!string && column->kind >= KIND_LIST)
        return build_members(builder, column, json, out, err);
    if (string)
        json = reader_of(json_string_value(string), json_string_length(string));
    return builder_build(builder, column, &json, out, err);
}

static bool build_list(struct builder *builder, const struct column *column, struct reader json,
                       duckdb_v2_value_handle *out, struct error *err)
{
    struct values items = {0};
    bool ok = true;
    for (struct reader item; ok && (item = take_json(&json)).left;)
        ok = build_json(builder, column->children, item, values_add(&items), err);
    ok = ok && make_list(builder, column, column->children->type, &items, out, err);
    values_free(&items);
    return ok;
}

static bool build_map(struct builder *builder, const struct column *column, struct reader json,
                      duckdb_v2_value_handle *out, struct error *err)
{
    const struct column *key = &column->children->children[0], *value = key + 1;
    duckdb_v2_error_info_handle info = NULL;
    struct values keys = {0}, values = {0};
    bool ok = true;
    for (struct reader name; ok && (name = take_json(&json)).left;)
        ok = build_json(builder, key, name, values_add(&keys), err) &&
             build_json(builder, value, take_json(&json), values_add(&values), err);
    if (ok && duckdb_v2_value_create_map(builder->factory, key->type, value->type, keys.items,
                                         values.items, keys.count, out, &info))
        ok = engine_fail(&info, err);
    values_free(&keys);
    values_free(&values);
    return ok;
}

/* The child that a key names, or child_count. */
static size_t find_field(const struct column *column, struct reader key)
{
    json_auto_t *string = load_string(key);
    struct reader name = reader_of(json_string_value(string), json_string_length(string));
    size_t index = column->kind == KIND_UNION;
    while (index < column->child_count && !scan_is(name, column->children[index].name))
        index++;
    return index;
}

static bool fill_fields(struct builder *builder, const struct column *column, struct reader json,
                        duckdb_v2_value_handle *fields, struct error *err)
{
    bool named = column->kind != KIND_TUPLE;
    bool is_union = column->kind == KIND_UNION;
    struct reader item;
    for (size_t position = 0; (item = take_json(&json)).left; position++) {
        size_t index = named ? find_field(column, item) : position;
        if (index >= column->child_count || fields[index] || (is_union && position > 0))
            return error_set(err, SQLSTATE_INVALID_TEXT, "unexpected field %.*s in JSON value",
                             (int)MIN(item.left, sizeof err->message), item.next);
        if (is_union)
            duckdb_v2_value_create_utinyint(builder->factory, (uint8_t)(index - 1), fields, NULL);
        if (!build_json(builder, &column->children[index], named ? take_json(&json) : item,
                        &fields[index], err))
            return false;
    }
    if (is_union && !fields[0])
        return error_set(err, SQLSTATE_INVALID_TEXT, "JSON value names no member of the union");
    for (size_t i = 0; i < column->child_count; i++) {
        if (!fields[i] && !make_null(builder, column->children[i].type, &fields[i], err))
            return false;
    }
    return true;
}

/* A UNION is cast from a struct of its tag and its members. */
static bool build_fields(struct builder *builder, const struct column *column, struct reader json,
                         duckdb_v2_value_handle *out, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_identifier_t *names = memory_new(column->child_count + 1, sizeof *names);
    struct values fields = {0};
    for (size_t i = 0; i < column->child_count; i++) {
        const char *name = column->children[i].name;
        names[i] = *ENGINE_TEXT(name ? name : "union tag");
        values_add(&fields);
    }
    bool ok = fill_fields(builder, column, json, fields.items, err);
    if (ok && (column->kind == KIND_TUPLE
                   ? duckdb_v2_value_create_tuple(builder->factory, fields.items, fields.count, out,
                                                  &info)
                   : duckdb_v2_value_create_struct(builder->factory, names, fields.items,
                                                   fields.count, out, &info)))
        ok = engine_fail(&info, err);
    values_free(&fields);
    free(names);
    return ok && cast(builder, out, column->type, err);
}

static char opening_of(const struct column *column)
{
    return column->kind == KIND_LIST || column->kind == KIND_TUPLE ? '[' : '{';
}

static bool build_members(struct builder *builder, const struct column *column, struct reader json,
                          duckdb_v2_value_handle *out, struct error *err)
{
    if (!scan_accept(&json, opening_of(column)))
        return error_set(err, SQLSTATE_INVALID_TEXT, "expected JSON %s",
                         opening_of(column) == '[' ? "array" : "object");
    if (column->kind == KIND_LIST)
        return build_list(builder, column, json, out, err);
    return (column->kind == KIND_MAP ? build_map : build_fields)(builder, column, json, out, err);
}

bool builder_build(struct builder *builder, const struct column *column, const struct reader *text,
                   duckdb_v2_value_handle *out, struct error *err)
{
    *out = NULL;
    if (!text)
        return make_null(builder, column->type, out, err);
    if (column->kind < KIND_LIST)
        return build_scalar(builder, column, *text, out, err);

    struct reader trimmed = scan_trim(*text);
    if (column->dimensions && scan_peek(&trimmed) != '[')
        return build_array(builder, column, trimmed, out, err);
    if (scan_peek(&trimmed) == opening_of(column) && make_json(builder, trimmed, out, err)) {
        duckdb_v2_value_destroy(out);
        return build_members(builder, column, trimmed, out, err);
    }
    /* Neither an array nor JSON: DuckDB's own spelling, such as {'a': 1}. */
    return make_text(builder, *text, false, out, err) && cast(builder, out, column->type, err);
}
