/* Results as a Parquet file, sent a row group at a time. DuckDB's own writer needs a COPY to a
 * file, and a duckling has none to give it. Each column of a group is one page: plain values under
 * Zstandard. Numbers of fields and of enums are those of parquet.thrift. */
#include <jansson.h>
#include <zstd.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/document.h"
#include "engine/thrift.h"
#include "engine/writer.h"

#define GROUP_ROWS  122880
#define GROUP_BYTES (16 * MIB)
#define MOST_LEVELS UINT8_MAX

enum physical {
    BOOLEAN,
    INT32,
    INT64,
    FLOAT = 4,
    DOUBLE,
    BYTE_ARRAY,
    FIXED_BYTES
};

enum converted {
    AS_NOTHING = -1,
    AS_UTF8,
    AS_MAP,
    AS_LIST = 3,
    AS_DECIMAL = 5,
    AS_DATE,
    AS_UINT_8 = 11,
    AS_INT_8 = 15,
    AS_JSON = 19,
};

enum repetition {
    REQUIRED,
    OPTIONAL,
    REPEATED
};
enum {
    LOGICAL_TIME = 7,
    LOGICAL_TIMESTAMP = 8,
    LOGICAL_UUID = 14
};
enum {
    ENCODING_PLAIN = 0,
    ENCODING_RLE = 3,
    CODEC_ZSTD = 6
};

struct form {
    enum physical physical;
    size_t width; /* 0 for BYTE_ARRAY */
    enum converted converted;
    unsigned precision;
};

/* Repetition or definition levels, in runs. */
struct levels {
    struct buffer runs;
    size_t length; /* of the run at hand */
    uint8_t level;
};

/* A column of the file. */
struct leaf {
    struct form form;
    struct buffer path; /* its names, as a list's elements */
    size_t depth;
    bool repeats;

    /* Of the row group at hand. */
    struct levels repetitions;
    struct levels definitions;
    struct buffer values; /* a byte for each boolean */
    size_t count;
};

struct parquet {
    struct writer writer;
    ZSTD_CCtx *compressor;
    struct leaf *leaves;
    size_t leaf_count;
    struct buffer schema;
    size_t schema_count;
    struct buffer groups;
    size_t group_count;
    uint64_t offset; /* in the file */

    size_t group_rows;
    size_t group_bytes;
    struct buffer page;
    struct buffer compressed;
};

/* Where in the nesting something is. */
struct place {
    uint8_t repetition; /* the level at which it starts anew */
    uint8_t definition;
    uint8_t lists; /* around it */
    bool required; /* the key of a map */
};

/* The schema */

static struct form form_of(const struct column *column)
{
    bool is_signed = column->kind == KIND_SIGNED;
    enum physical integer = column->size <= 4 ? INT32 : column->size == 8 ? INT64 : FIXED_BYTES;
    size_t width = MAX(column->size, 4);
    switch (column->kind) {
    case KIND_BOOLEAN:
        return (struct form){BOOLEAN, 1, AS_NOTHING, 0};
    case KIND_SIGNED:
    case KIND_UNSIGNED:
        if (width == 16)
            return (struct form){integer, is_signed ? 16 : 17, AS_DECIMAL, is_signed ? 38 : 39};
        return (struct form){integer, width,
                             (is_signed ? AS_INT_8 : AS_UINT_8) + __builtin_ctz(column->size), 0};
    case KIND_DECIMAL:
        return (struct form){integer, width, AS_DECIMAL, column->precision};
    case KIND_FLOAT:
        return (struct form){FLOAT, 4, AS_NOTHING, 0};
    case KIND_DOUBLE:
        return (struct form){DOUBLE, 8, AS_NOTHING, 0};
    case KIND_UUID:
        return (struct form){FIXED_BYTES, 16, AS_NOTHING, 0};
    case KIND_DATE:
        return (struct form){INT32, 4, AS_DATE, 0};
    case KIND_TIME:
    case KIND_TIMESTAMP:
    case KIND_TIMESTAMP_TZ:
        return (struct form){INT64, 8, AS_NOTHING, 0};
    case KIND_BLOB:
        return (struct form){BYTE_ARRAY, 0, AS_NOTHING, 0};
    default: /* also intervals, since Parquet's have neither a sign nor microseconds */
        return (struct form){BYTE_ARRAY, 0, column->kind == KIND_JSON ? AS_JSON : AS_UTF8, 0};
    }
}

/* Parquet has no group without fields. */
static bool is_leaf(const struct column *column)
{
    return column->child_count == 0;
}

static void describe_logical_type(struct buffer *out, const struct column *column)
{
    thrift_field(out, 10, THRIFT_STRUCT);
    if (column->kind == KIND_UUID) {
        thrift_field(out, LOGICAL_UUID, THRIFT_STRUCT);
    } else {
        unsigned unit = 1 + (column->per_second > 1000) + (column->per_second > MICROS_PER_SECOND);
        thrift_field(out, column->kind == KIND_TIME ? LOGICAL_TIME : LOGICAL_TIMESTAMP,
                     THRIFT_STRUCT);
        thrift_field(out, 1, column->kind == KIND_TIMESTAMP_TZ ? THRIFT_TRUE : THRIFT_FALSE);
        thrift_field(out, 2, THRIFT_STRUCT);
        thrift_field(out, unit, THRIFT_STRUCT);
        thrift_end(out);
        thrift_end(out);
    }
    thrift_end(out);
    thrift_end(out);
}

static void describe_leaf(struct buffer *out, const struct column *column, struct form form)
{
    thrift_i32(out, 1, form.physical);
    if (form.physical == FIXED_BYTES)
        thrift_i32(out, 2, form.width);
    if (form.converted != AS_NOTHING)
        thrift_i32(out, 6, (uint64_t)form.converted);
    if (form.converted == AS_DECIMAL) {
        thrift_i32(out, 7, column->scale);
        thrift_i32(out, 8, form.precision);
    }
    if (column->kind == KIND_UUID || column->per_second)
        describe_logical_type(out, column);
    thrift_end(out);
}

/* A leaf in the making, which gathers the names on the way down. */
static void begin_element(struct parquet *parquet, struct leaf *path, const char *name,
                          enum repetition repetition)
{
    parquet->schema_count++;
    thrift_i32(&parquet->schema, 3, repetition);
    thrift_text(&parquet->schema, 4, name);
    thrift_add_text(&path->path, name);
    path->depth++;
    path->repeats |= repetition == REPEATED;
}

static void add_leaf(struct parquet *parquet, const struct column *column, const struct leaf *path)
{
    size_t count = parquet->leaf_count++;
    if ((count & (count - 1)) == 0)
        parquet->leaves = memory_resize(parquet->leaves, 2 * count + 1, sizeof *parquet->leaves);
    struct leaf *leaf = &parquet->leaves[count];
    *leaf = (struct leaf){form_of(column), .depth = path->depth, .repeats = path->repeats};
    buffer_add(&leaf->path, path->path.data, path->path.length);
    describe_leaf(&parquet->schema, column, leaf->form);
}

/* Readers tell columns by name, so a second "id" becomes "id_2". `seen` counts each so far. */
static char *make_unique(json_t *seen, char *name)
{
    for (json_t *uses; (uses = json_object_get(seen, name));) {
        json_integer_set(uses, json_integer_value(uses) + 1);
        char *numbered = text_format("%s_%lld", name, json_integer_value(uses));
        free(name);
        name = numbered;
    }
    json_object_set_new_nocheck(seen, name, json_integer(1));
    return name;
}

/* Ends the element of `parent`, and describes its children. A union is the struct of its members.
 */
static bool describe_group(struct parquet *parquet, const struct column *parent, struct leaf *path,
                           bool is_entry, struct error *err)
{
    struct buffer *out = &parquet->schema;
    size_t skipped = parent->kind == KIND_UNION;
    thrift_i32(out, 5, parent->child_count - skipped);
    if (parent->kind <= KIND_MAP)
        thrift_i32(out, 6, parent->kind == KIND_MAP ? AS_MAP : AS_LIST);
    thrift_end(out);
    if (parent->kind == KIND_LIST) {
        begin_element(parquet, path, "list", REPEATED);
        thrift_i32(out, 5, 1);
        thrift_end(out);
    }

    json_auto_t *seen = json_object();
    const struct leaf above = *path;
    bool ok = path->depth < MOST_LEVELS ||
              error_set(err, SQLSTATE_PROGRAM_LIMIT, "a type is nested too deeply for Parquet");
    for (size_t i = skipped; ok && i < parent->child_count; i++) {
        const struct column *column = &parent->children[i];
        char *name = make_unique(seen, document_child_name(parent, i, is_entry));
        enum repetition own = is_entry && i == 0 ? REQUIRED : OPTIONAL;
        begin_element(parquet, path, name, parent->kind == KIND_MAP ? REPEATED : own);
        free(name);
        if (is_leaf(column))
            add_leaf(parquet, column, path);
        else
            ok = describe_group(parquet, column, path, parent->kind == KIND_MAP, err);
        path->path.length = above.path.length;
        path->depth = above.depth;
        path->repeats = above.repeats;
    }
    return ok;
}

static bool begin(struct document *document, struct buffer *out, struct error *err)
{
    struct parquet *parquet = document->state;
    parquet->writer = (struct writer){.connection = document->connection, .nanoseconds = true};
    parquet->compressor = ZSTD_createCCtx();
    buffer_add_text(out, PARQUET_MAGIC);
    parquet->offset = strlen(PARQUET_MAGIC);

    struct leaf path = {0};
    struct column row = document_row(document);
    parquet->schema_count = 1;
    thrift_text(&parquet->schema, 4, "schema");
    bool ok = describe_group(parquet, &row, &path, false, err);
    buffer_free(&path.path);
    return ok;
}

/* Shredding rows into columns */

static void end_run(struct levels *levels)
{
    if (levels->length == 0)
        return;
    thrift_add_varint(&levels->runs, levels->length << 1);
    buffer_add_u8(&levels->runs, levels->level);
    levels->length = 0;
}

static inline void add_level(struct levels *levels, uint8_t level)
{
    if (level != levels->level)
        end_run(levels);
    levels->level = level;
    levels->length++;
}

static void add_levels(struct parquet *parquet, struct leaf *leaf, struct place place)
{
    add_level(&leaf->repetitions, place.repetition);
    add_level(&leaf->definitions, place.definition);
    leaf->count++;
    parquet->group_bytes += 2;
}

static void add_fixed(struct buffer *out, struct form form, const struct column *column,
                      size_t slot)
{
    if (form.physical == FIXED_BYTES) {
        duckdb_v2_uhugeint_t wide = COLUMN_VALUE(column, duckdb_v2_uhugeint_t, slot);
        if (form.width > sizeof wide)
            buffer_add_u8(out, 0);
        buffer_add_u64(out, column->kind == KIND_UUID ? wide.upper ^ UUID_FLIP : wide.upper);
        buffer_add_u64(out, wide.lower);
    } else if (column->size == 1 || column->size == 2) {
        buffer_add(out, &(int32_t){(int32_t)column_integer(column, slot)}, sizeof(int32_t));
    } else if (column->per_second == 1) {
        int64_t seconds = COLUMN_VALUE(column, int64_t, slot);
        bool is_infinite = seconds == INT64_MAX || seconds == -INT64_MAX;
        buffer_add(out, &(int64_t){is_infinite ? seconds : seconds * 1000}, sizeof seconds);
    } else {
        buffer_add(out, (const char *)column->view.data + slot * form.width, form.width);
    }
}

static void add_value(struct parquet *parquet, struct leaf *leaf, const struct column *column,
                      size_t slot)
{
    struct buffer *out = parquet->writer.out = &leaf->values;
    size_t start = out->length;
    if (leaf->form.width > 0) {
        add_fixed(out, leaf->form, column, slot);
    } else {
        buffer_add_u32(out, 0);
        if (column->kind == KIND_BLOB)
            writer_add_bytes(out, column, slot);
        else
            writer_add_text(&parquet->writer, column, slot);
        memcpy(out->data + start, &(uint32_t){(uint32_t)(out->length - start - 4)}, 4);
    }
    parquet->group_bytes += out->length - start;
}

/* These take the first leaf under `column`, and return the one after its last. */

static struct leaf *shred_absence(struct parquet *parquet, struct leaf *leaf,
                                  const struct column *column, struct place place)
{
    if (is_leaf(column))
        add_levels(parquet, leaf++, place);
    for (size_t i = column->kind == KIND_UNION; i < column->child_count; i++)
        leaf = shred_absence(parquet, leaf, &column->children[i], place);
    return leaf;
}

static struct leaf *shred(struct parquet *parquet, struct leaf *leaf, const struct column *column,
                          size_t slot, struct place place)
{
    if (column_is_null(column, slot))
        return shred_absence(parquet, leaf, column, place);
    bool is_entry = !column->type; /* of a map */
    place.definition += !place.required && !is_entry;
    place.required = false;
    if (is_leaf(column)) {
        add_levels(parquet, leaf, place);
        add_value(parquet, leaf, column, slot);
        return leaf + 1;
    }
    if (column->kind > KIND_MAP) {
        for (size_t i = column->kind == KIND_UNION; i < column->child_count; i++) {
            place.required = is_entry && i == 0;
            leaf = shred(parquet, leaf, &column->children[i], slot, place);
        }
        return leaf;
    }

    duckdb_v2_list_entry entries = column_entries(column, slot);
    if (entries.length == 0)
        return shred_absence(parquet, leaf, column, place);
    struct leaf *after = NULL;
    place.definition++;
    place.lists++;
    for (size_t i = 0; i < entries.length; i++) {
        after = shred(parquet, leaf, column->children, entries.offset + i, place);
        place.repetition = place.lists;
    }
    return after;
}

/* Row groups */

static void move_levels(struct buffer *page, struct levels *levels)
{
    end_run(levels);
    buffer_add(page, &(uint32_t){(uint32_t)levels->runs.length}, sizeof(uint32_t));
    buffer_add(page, levels->runs.data, levels->runs.length);
    levels->runs.length = 0;
}

static void fill_page(struct buffer *page, struct leaf *leaf)
{
    page->length = 0;
    if (leaf->repeats)
        move_levels(page, &leaf->repetitions);
    move_levels(page, &leaf->definitions);
    if (leaf->form.physical != BOOLEAN)
        buffer_add(page, leaf->values.data, leaf->values.length);
    for (size_t i = 0; leaf->form.physical == BOOLEAN && i < leaf->values.length; i += 8) {
        unsigned bits = 0;
        for (size_t j = i; j < MIN(i + 8, leaf->values.length); j++)
            bits |= (unsigned)(leaf->values.data[j] != 0) << j % 8;
        buffer_add_u8(page, (uint8_t)bits);
    }
    buffer_free(&leaf->values);
}

static void add_page_header(struct buffer *out, const struct parquet *parquet, size_t values)
{
    thrift_i32(out, 1, 0);
    thrift_i32(out, 2, parquet->page.length);
    thrift_i32(out, 3, parquet->compressed.length);
    thrift_field(out, 5, THRIFT_STRUCT);
    thrift_i32(out, 1, values);
    thrift_i32(out, 2, ENCODING_PLAIN);
    thrift_i32(out, 3, ENCODING_RLE);
    thrift_i32(out, 4, ENCODING_RLE);
    thrift_end(out);
    thrift_end(out);
}

static void describe_chunk(struct parquet *parquet, const struct leaf *leaf, size_t header_size)
{
    struct buffer *out = &parquet->groups;
    thrift_i64(out, 2, 0);
    thrift_field(out, 3, THRIFT_STRUCT);
    thrift_i32(out, 1, leaf->form.physical);
    thrift_list(out, 2, THRIFT_I32, 2);
    thrift_add_number(out, ENCODING_PLAIN);
    thrift_add_number(out, ENCODING_RLE);
    thrift_list(out, 3, THRIFT_TEXT, leaf->depth);
    buffer_add(out, leaf->path.data, leaf->path.length);
    thrift_i32(out, 4, CODEC_ZSTD);
    thrift_i64(out, 5, leaf->count);
    thrift_i64(out, 6, header_size + parquet->page.length);
    thrift_i64(out, 7, header_size + parquet->compressed.length);
    thrift_i64(out, 9, parquet->offset);
    thrift_end(out);
    thrift_end(out);
}

static bool add_chunk(struct parquet *parquet, struct leaf *leaf, struct buffer *out,
                      struct error *err)
{
    struct buffer *page = &parquet->page;
    struct buffer *compressed = &parquet->compressed;
    fill_page(page, leaf);
    size_t room = ZSTD_compressBound(page->length);
    compressed->length = 0;
    size_t size = ZSTD_compressCCtx(parquet->compressor, buffer_reserve(compressed, room), room,
                                    page->data, page->length, 1);
    if (ZSTD_isError(size))
        return error_set(err, SQLSTATE_OUT_OF_MEMORY, "could not compress a page: %s",
                         ZSTD_getErrorName(size));
    compressed->length = size;

    size_t start = out->length;
    add_page_header(out, parquet, leaf->count);
    describe_chunk(parquet, leaf, out->length - start);
    buffer_add(out, compressed->data, size);
    parquet->offset += out->length - start;
    leaf->count = 0;
    return true;
}

static bool end_group(struct parquet *parquet, struct buffer *out, struct error *err)
{
    if (parquet->group_bytes > GIB)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "cannot send a row of more than 1 GB");
    thrift_list(&parquet->groups, 1, THRIFT_STRUCT, parquet->leaf_count);
    for (size_t i = 0; i < parquet->leaf_count; i++) {
        if (!add_chunk(parquet, &parquet->leaves[i], out, err))
            return false;
    }
    thrift_i64(&parquet->groups, 2, parquet->group_bytes);
    thrift_i64(&parquet->groups, 3, parquet->group_rows);
    thrift_end(&parquet->groups);
    parquet->group_count++;
    parquet->group_rows = parquet->group_bytes = 0;
    return true;
}

static bool add_rows(struct document *document, size_t *row, size_t end, struct buffer *out,
                     UNUSED size_t enough, struct error *err)
{
    struct parquet *parquet = document->state;
    while (*row < end) {
        struct leaf *leaf = parquet->leaves;
        for (size_t i = 0; i < document->count; i++) {
            const struct column *column = &document->columns[i];
            leaf = shred(parquet, leaf, column, column_slot(column, *row), (struct place){0});
        }
        ++*row;
        if (++parquet->group_rows == GROUP_ROWS || parquet->group_bytes >= GROUP_BYTES)
            return end_group(parquet, out, err);
    }
    return true;
}

static bool finish(struct document *document, struct buffer *out, struct error *err)
{
    struct parquet *parquet = document->state;
    if (parquet->group_rows > 0 && !end_group(parquet, out, err))
        return false;
    size_t start = out->length;
    thrift_i32(out, 1, 1);
    thrift_list(out, 2, THRIFT_STRUCT, parquet->schema_count);
    buffer_add(out, parquet->schema.data, parquet->schema.length);
    thrift_i64(out, 3, document->rows);
    thrift_list(out, 4, THRIFT_STRUCT, parquet->group_count);
    buffer_add(out, parquet->groups.data, parquet->groups.length);
    thrift_text(out, 6, "Brood version " BROOD_VERSION);
    thrift_end(out);
    buffer_add(out, &(uint32_t){(uint32_t)(out->length - start)}, sizeof(uint32_t));
    return true;
}

static void clear(struct document *document)
{
    struct parquet *parquet = document->state;
    for (struct leaf *leaf = parquet->leaves; leaf < parquet->leaves + parquet->leaf_count;
         leaf++) {
        buffer_free(&leaf->path);
        buffer_free(&leaf->repetitions.runs);
        buffer_free(&leaf->definitions.runs);
        buffer_free(&leaf->values);
    }
    free(parquet->leaves);
    buffer_free(&parquet->schema);
    buffer_free(&parquet->groups);
    buffer_free(&parquet->page);
    buffer_free(&parquet->compressed);
    ZSTD_freeCCtx(parquet->compressor);
    writer_clear(&parquet->writer);
}

const struct document_format parquet_format = {sizeof(struct parquet), begin, add_rows, finish,
                                               clear};
