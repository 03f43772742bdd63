/* Results as an Arrow IPC stream: a schema, then a record batch for each of DuckDB's chunks.
 *
 * Most vectors are laid out as Arrow's arrays are, so they are copied once, into the message.
 * (DuckDB's own exporter copies them first, and can only be made inside a callback.) */
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "engine/document.h"
#include "engine/flatbuffer.h"
#include "engine/writer.h"

/* A chunk that would make a larger batch is split. Only a single row may exceed it. */
#define MOST_BATCH_BYTES (16 * MIB)

/* The numbers below are those of Arrow's Schema.fbs and Message.fbs. */
enum type {
    TYPE_INT = 2,
    TYPE_FLOAT = 3,
    TYPE_BINARY = 4,
    TYPE_UTF8 = 5,
    TYPE_BOOL = 6,
    TYPE_DECIMAL = 7,
    TYPE_DATE = 8,
    TYPE_TIME = 9,
    TYPE_TIMESTAMP = 10,
    TYPE_INTERVAL = 11,
    TYPE_LIST = 12,
    TYPE_STRUCT = 13,
    TYPE_UNION = 14,
    TYPE_FIXED_LIST = 16,
    TYPE_MAP = 17,
};

enum {
    FIELD_NAME,
    FIELD_NULLABLE,
    FIELD_TYPE_TAG,
    FIELD_TYPE,
    FIELD_CHILDREN = 5,
    FIELD_END
};
enum {
    MESSAGE_VERSION,
    MESSAGE_HEADER_TAG,
    MESSAGE_HEADER,
    MESSAGE_BODY_LENGTH,
    MESSAGE_END
};
enum {
    SCHEMA_FIELDS = 1,
    SCHEMA_END
};
enum {
    BATCH_LENGTH,
    BATCH_NODES,
    BATCH_BUFFERS,
    BATCH_END
};
enum {
    HEADER_SCHEMA = 1,
    HEADER_BATCH = 3,
    VERSION_5 = 4
};

/* A field node is a length and a count of nulls; a buffer is an offset and a length. */
typedef int64_t pair[2];

struct arrow {
    struct writer writer;
    struct buffer metadata;
    struct buffer nodes;
    struct buffer buffers;
    size_t gap; /* left for the metadata, whose size is the same for every batch */

    /* Of the batch at hand. */
    struct buffer *out;
    size_t body;
    size_t most_bytes;
    struct error *err;
};

/* Some slots of a column. */
struct slots {
    const uint32_t *selection; /* NULL if they are consecutive */
    size_t first;
    size_t count;
};

static inline size_t slot_at(struct slots slots, size_t index)
{
    return slots.selection ? slots.selection[slots.first + index] : slots.first + index;
}

/* The schema */

/* The type, the bytes of a value if they are fixed, and the scalars that describe it. */
struct form {
    enum type type;
    size_t width;
    size_t detail_count;
    int64_t details[3];
};

static struct form form_of(const struct column *column)
{
    bool is_signed = column->kind == KIND_SIGNED;
    int64_t unit = (column->per_second > 1) + (column->per_second > 1000) +
                   (column->per_second > MICROS_PER_SECOND);
    switch (column->kind) {
    case KIND_BOOLEAN:
        return (struct form){.type = TYPE_BOOL};
    case KIND_SIGNED:
    case KIND_UNSIGNED:
        if (column->size <= 8)
            return (struct form){TYPE_INT, column->size, 2, {8L * column->size, is_signed}};
        return is_signed ? (struct form){TYPE_DECIMAL, 16, 3, {38, 0, 128}}
                         : (struct form){TYPE_DECIMAL, 32, 3, {39, 0, 256}};
    case KIND_DECIMAL:
        return (struct form){TYPE_DECIMAL, 16, 3, {column->precision, column->scale, 128}};
    case KIND_FLOAT:
        return (struct form){TYPE_FLOAT, 4, 1, {1}};
    case KIND_DOUBLE:
        return (struct form){TYPE_FLOAT, 8, 1, {2}};
    case KIND_DATE:
        return (struct form){TYPE_DATE, 4, 1, {0}};
    case KIND_TIME:
        return (struct form){TYPE_TIME, 8, 2, {unit, 64}};
    case KIND_TIMESTAMP:
    case KIND_TIMESTAMP_TZ:
        return (struct form){TYPE_TIMESTAMP, 8, 1, {unit}};
    case KIND_INTERVAL:
        return (struct form){TYPE_INTERVAL, 16, 1, {2}};
    case KIND_BLOB:
        return (struct form){.type = TYPE_BINARY};
    case KIND_LIST:
        if (column->array_length)
            return (struct form){TYPE_FIXED_LIST, 0, 1, {(int64_t)column->array_length}};
        return (struct form){.type = TYPE_LIST};
    case KIND_MAP:
        return (struct form){.type = TYPE_MAP};
    case KIND_STRUCT:
    case KIND_TUPLE:
        return (struct form){.type = TYPE_STRUCT};
    case KIND_UNION:
        return (struct form){TYPE_UNION, 0, 1, {0}};
    default:
        return (struct form){.type = TYPE_UTF8};
    }
}

/* The format makes this list optional, but Arrow for JavaScript cannot read a union without it. */
static void describe_tags(struct buffer *flat, size_t from, size_t count)
{
    int32_t *tags = memory_new(count, sizeof *tags);
    for (size_t i = 0; i < count; i++)
        tags[i] = (int32_t)i;
    flat_vector(flat, from, tags, count, sizeof *tags);
    free(tags);
}

static void describe_type(struct buffer *flat, size_t field, const struct column *column)
{
    struct form form = form_of(column);
    flat_set(flat, field, FIELD_TYPE_TAG, form.type);
    size_t type = flat_table(flat, flat_field(flat, field, FIELD_TYPE), COUNT_OF(form.details));
    for (size_t i = 0; i < form.detail_count; i++)
        flat_set(flat, type, i, form.details[i]);
    if (column->kind == KIND_TIMESTAMP_TZ)
        flat_string(flat, flat_field(flat, type, 1), "UTC");
    if (column->kind == KIND_UNION)
        describe_tags(flat, flat_field(flat, type, 1), column->child_count - 1);
}

/* Describes the children of `parent`. The entries of a map, and their keys, are never null. */
static void describe_fields(struct buffer *flat, size_t from, const struct column *parent,
                            bool is_entry)
{
    size_t skipped = parent->kind == KIND_UNION;
    size_t count = parent->child_count - skipped;
    size_t fields = flat_vector(flat, from, NULL, count, FLAT_REFERENCE_SIZE);
    for (size_t i = 0; i < count; i++) {
        const struct column *column = &parent->children[skipped + i];
        size_t field = flat_table(flat, fields + i * FLAT_REFERENCE_SIZE, FIELD_END);
        char *name = document_child_name(parent, skipped + i, is_entry);
        flat_string(flat, flat_field(flat, field, FIELD_NAME), name);
        free(name);
        flat_set(flat, field, FIELD_NULLABLE, parent->kind != KIND_MAP && !(is_entry && i == 0));
        describe_type(flat, field, column);
        describe_fields(flat, flat_field(flat, field, FIELD_CHILDREN), column,
                        parent->kind == KIND_MAP);
    }
}

/* Returns the header's table. */
static size_t begin_message(struct buffer *flat, int header, size_t fields, size_t body_length)
{
    flat_begin(flat);
    size_t message = flat_table(flat, FLAT_ROOT, MESSAGE_END);
    flat_set(flat, message, MESSAGE_VERSION, VERSION_5);
    flat_set(flat, message, MESSAGE_HEADER_TAG, header);
    flat_set(flat, message, MESSAGE_BODY_LENGTH, (int64_t)body_length);
    return flat_table(flat, flat_field(flat, message, MESSAGE_HEADER), fields);
}

/* Frames the metadata before the body, which runs from `gap` bytes after `start` to the end. */
static void end_message(struct buffer *flat, struct buffer *out, size_t start, size_t gap)
{
    flat_end(flat);
    uint32_t prefix[] = {UINT32_MAX, (uint32_t)flat->length};
    size_t size = sizeof prefix + flat->length;
    if (size != gap) {
        size_t body_length = out->length - start - gap;
        buffer_reserve(out, size);
        memmove(out->data + start + size, out->data + start + gap, body_length);
        out->length = start + size + body_length;
    }
    memcpy(out->data + start, prefix, sizeof prefix);
    memcpy(out->data + start + sizeof prefix, flat->data, flat->length);
}

static bool begin(struct document *document, struct buffer *out, UNUSED struct error *err)
{
    struct arrow *arrow = document->state;
    arrow->writer = (struct writer){.connection = document->connection, .nanoseconds = true};
    struct buffer *flat = &arrow->metadata;
    size_t schema = begin_message(flat, HEADER_SCHEMA, SCHEMA_END, 0);
    struct column row = document_row(document);
    describe_fields(flat, flat_field(flat, schema, SCHEMA_FIELDS), &row, false);
    end_message(flat, out, out->length, 0);
    return true;
}

/* The body of a batch. These fail with 54000 if it grows too large. */

static bool check_room(struct arrow *arrow, size_t size)
{
    return arrow->out->length - arrow->body + size <= arrow->most_bytes ||
           error_set(arrow->err, SQLSTATE_PROGRAM_LIMIT, "cannot send a row of more than 1 GB");
}

/* Lists the bytes from `start` as a buffer, and pads them. */
static void end_buffer(struct arrow *arrow, size_t start)
{
    struct buffer *out = arrow->out;
    buffer_add(&arrow->buffers,
               (pair){(int64_t)(start - arrow->body), (int64_t)(out->length - start)},
               sizeof(pair));
    buffer_add(out, &(uint64_t){0}, (start - out->length) % 8);
}

/* Returns where to write it, which holds until the next is added; or NULL. */
static char *add_buffer(struct arrow *arrow, size_t size)
{
    if (!check_room(arrow, size))
        return NULL;
    size_t start = arrow->out->length;
    buffer_reserve(arrow->out, size);
    arrow->out->length += size;
    end_buffer(arrow, start);
    return arrow->out->data + start;
}

static size_t count_nulls(const struct column *column, struct slots slots)
{
    const uint64_t *validity = column->view.validity;
    size_t nulls = 0;
    for (size_t i = 0; validity && i < slots.count; i++) {
        size_t slot = slot_at(slots, i);
        if (!slots.selection && validity[slot / 64] == UINT64_MAX)
            i += 63 - slot % 64;
        else
            nulls += column_is_null(column, slot);
    }
    return nulls;
}

/* A bit for each slot that is not null and, with `of_truth`, is true. */
static bool add_bitmap(struct arrow *arrow, const struct column *column, struct slots slots,
                       bool of_truth)
{
    char *bits = add_buffer(arrow, (slots.count + 7) / 8);
    if (!bits)
        return false;
    memset(bits, 0, (slots.count + 7) / 8);
    for (size_t i = 0; i < slots.count; i++) {
        size_t slot = slot_at(slots, i);
        if (!column_is_null(column, slot) && (!of_truth || COLUMN_VALUE(column, uint8_t, slot)))
            bits[i / 8] = (char)(bits[i / 8] | 1 << i % 8);
    }
    return true;
}

static bool put_interval(char *at, duckdb_v2_interval_t interval, struct error *err)
{
    if (__builtin_mul_overflow(interval.micros, 1000, &interval.micros))
        return error_set(err, SQLSTATE_DATETIME_OVERFLOW, "interval out of range for Arrow");
    memcpy(at, &interval, sizeof interval);
    return true;
}

static bool add_fixed(struct arrow *arrow, const struct column *column, struct slots slots,
                      struct form form, size_t nulls)
{
    size_t width = form.width;
    const char *values = column->view.data;
    char *at = add_buffer(arrow, slots.count * width);
    if (!at)
        return false;
    if (width <= 8 && !nulls && !slots.selection && slots.count > 0) {
        memcpy(at, values + slots.first * width, slots.count * width);
        return true;
    }
    memset(at, 0, slots.count * width);
    for (size_t i = 0; i < slots.count; i++, at += width) {
        size_t slot = slot_at(slots, i);
        if (nulls && column_is_null(column, slot))
            continue;
        if (width == 8)
            memcpy(at, values + slot * 8, 8);
        else if (width < 8)
            memcpy(at, values + slot * width, width);
        else if (form.type == TYPE_DECIMAL)
            memcpy(at, &(__int128){column_integer(column, slot)}, 16);
        else if (!put_interval(at, COLUMN_VALUE(column, duckdb_v2_interval_t, slot), arrow->err))
            return false;
    }
    return true;
}

static void put_offset(char *offsets, size_t index, size_t offset)
{
    memcpy(offsets + index * sizeof(int32_t), &(int32_t){(int32_t)offset}, sizeof(int32_t));
}

/* For values that DuckDB holds as bytes. Short ones are copied at a fixed size, without a call. */
static bool add_stored_text(struct arrow *arrow, const struct column *column, struct slots slots,
                            char *offsets, size_t nulls)
{
    const duckdb_v2_bytes *values = column->view.data;
    const size_t inlined = sizeof values->value.inlined.inlined;
    size_t total = 0;
    for (size_t i = 0; i < slots.count; i++) {
        size_t slot = slot_at(slots, i);
        put_offset(offsets, i, total);
        if (!nulls || !column_is_null(column, slot))
            total += values[slot].value.inlined.length;
    }
    put_offset(offsets, slots.count, total);
    if (!check_room(arrow, total))
        return false;

    char *at = buffer_reserve(arrow->out, total + inlined);
    for (size_t i = 0; i < slots.count; i++) {
        size_t slot = slot_at(slots, i);
        if (nulls && column_is_null(column, slot))
            continue;
        size_t length = values[slot].value.inlined.length;
        if (length <= inlined)
            memcpy(at, values[slot].value.inlined.inlined, inlined);
        else
            memcpy(at, values[slot].value.pointer.ptr, length);
        at += length;
    }
    arrow->out->length += total;
    return true;
}

/* For those that Arrow has no type for. */
static bool add_formatted_text(struct arrow *arrow, const struct column *column, struct slots slots,
                               size_t offsets)
{
    struct buffer *out = arrow->writer.out = arrow->out;
    size_t start = out->length;
    put_offset(out->data + offsets, 0, 0);
    for (size_t i = 0; i < slots.count; i++) {
        if (!column_is_null(column, slot_at(slots, i)))
            writer_add_text(&arrow->writer, column, slot_at(slots, i));
        put_offset(out->data + offsets, i + 1, out->length - start);
    }
    return check_room(arrow, 0);
}

static bool add_text(struct arrow *arrow, const struct column *column, struct slots slots,
                     size_t nulls)
{
    char *offsets = add_buffer(arrow, (slots.count + 1) * sizeof(int32_t));
    if (!offsets)
        return false;
    size_t start = arrow->out->length;
    bool ok = column->kind <= KIND_BLOB
                  ? add_stored_text(arrow, column, slots, offsets, nulls)
                  : add_formatted_text(arrow, column, slots, (size_t)(offsets - arrow->out->data));
    end_buffer(arrow, start);
    return ok;
}

static bool add_array(struct arrow *arrow, const struct column *column, struct slots slots);

/* The lists of a vector may lie anywhere in its child, and may overlap. */
static bool add_lists(struct arrow *arrow, const struct column *column, struct slots slots)
{
    bool is_fixed = column->array_length > 0;
    char *offsets = is_fixed ? NULL : add_buffer(arrow, (slots.count + 1) * sizeof(int32_t));
    struct buffer selection = {0};
    size_t total = 0;
    bool ok = is_fixed || offsets;
    for (size_t i = 0; ok && i < slots.count; i++) {
        size_t slot = slot_at(slots, i);
        if (offsets)
            put_offset(offsets, i, total);
        if (offsets && column_is_null(column, slot))
            continue;
        duckdb_v2_list_entry entries = column_entries(column, slot);
        total += entries.length;
        ok = check_room(arrow, total);
        for (size_t j = 0; ok && j < entries.length; j++)
            buffer_add(&selection, &(uint32_t){(uint32_t)(entries.offset + j)}, sizeof(uint32_t));
    }
    if (offsets)
        put_offset(offsets, slots.count, total);
    ok = ok && add_array(arrow, column->children, (struct slots){(void *)selection.data, 0, total});
    buffer_free(&selection);
    return ok;
}

/* A union has its tags in place of a bitmap. Where it is null, so are all its members. */
static bool add_members(struct arrow *arrow, const struct column *column, struct slots slots)
{
    bool is_union = column->kind == KIND_UNION;
    bool ok = !is_union || add_fixed(arrow, column->children, slots, (struct form){.width = 1},
                                     count_nulls(column->children, slots));
    for (size_t i = is_union; ok && i < column->child_count; i++)
        ok = add_array(arrow, &column->children[i], slots);
    return ok;
}

static bool add_array(struct arrow *arrow, const struct column *column, struct slots slots)
{
    struct form form = form_of(column);
    size_t nulls = form.type == TYPE_UNION ? 0 : count_nulls(column, slots);
    buffer_add(&arrow->nodes, (pair){(int64_t)slots.count, (int64_t)nulls}, sizeof(pair));
    if (nulls > 0 && !add_bitmap(arrow, column, slots, false))
        return false;
    if (nulls == 0 && form.type != TYPE_UNION)
        end_buffer(arrow, arrow->out->length);

    if (form.width > 0)
        return add_fixed(arrow, column, slots, form, nulls);
    if (form.type == TYPE_BOOL)
        return add_bitmap(arrow, column, slots, true);
    if (column->kind < KIND_LIST)
        return add_text(arrow, column, slots, nulls);
    return column->kind <= KIND_MAP ? add_lists(arrow, column, slots)
                                    : add_members(arrow, column, slots);
}

static bool add_batch(struct document *document, size_t first, size_t count)
{
    struct arrow *arrow = document->state;
    struct buffer *out = arrow->out;
    size_t start = out->length;
    buffer_reserve(out, arrow->gap);
    arrow->body = out->length += arrow->gap;
    arrow->most_bytes = count > 1 ? MOST_BATCH_BYTES : GIB;
    arrow->nodes.length = arrow->buffers.length = 0;
    for (size_t i = 0; i < document->count; i++) {
        const struct column *column = &document->columns[i];
        if (!add_array(arrow, column, (struct slots){column->view.sel, first, count})) {
            out->length = start;
            return false;
        }
    }

    struct buffer *flat = &arrow->metadata;
    size_t body_length = out->length - arrow->body;
    size_t batch = begin_message(flat, HEADER_BATCH, BATCH_END, body_length);
    flat_set(flat, batch, BATCH_LENGTH, (int64_t)count);
    flat_vector(flat, flat_field(flat, batch, BATCH_NODES), arrow->nodes.data,
                arrow->nodes.length / sizeof(pair), sizeof(pair));
    flat_vector(flat, flat_field(flat, batch, BATCH_BUFFERS), arrow->buffers.data,
                arrow->buffers.length / sizeof(pair), sizeof(pair));
    end_message(flat, out, start, arrow->gap);
    arrow->gap = out->length - start - body_length;
    return true;
}

static bool add_rows(struct document *document, size_t *row, size_t end, struct buffer *out,
                     UNUSED size_t enough, struct error *err)
{
    struct arrow *arrow = document->state;
    arrow->out = out;
    arrow->err = err;
    size_t count = end - *row;
    while (!add_batch(document, *row, count)) {
        if (count == 1 || !error_is(err, SQLSTATE_PROGRAM_LIMIT))
            return false;
        count = (count + 3) / 4;
    }
    *row += count;
    return true;
}

static void clear(struct document *document)
{
    struct arrow *arrow = document->state;
    writer_clear(&arrow->writer);
    buffer_free(&arrow->metadata);
    buffer_free(&arrow->nodes);
    buffer_free(&arrow->buffers);
}

const struct document_format arrow_format = {sizeof(struct arrow), begin, add_rows, .clear = clear};
