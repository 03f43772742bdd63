#include "engine/filler.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/builder.h"
#include "pg/format.h"
#include "pg/types.h"

/* Strings are cut from pieces of a vector's arena of this size. */
#define SLAB_SIZE (16 * KIB)

/* How a column's fields reach its vector. */
enum route {
    ROUTE_FIXED,  /* binary that differs only in its byte order */
    ROUTE_BYTES,  /* VARCHAR and BLOB */
    ROUTE_STAGED, /* gathered as text, which DuckDB casts a vector at a time */
    ROUTE_VALUE,  /* nested: built one by one */
};

struct target {
    enum route route;
    duckdb_v2_vector_handle output;
    duckdb_v2_vector_handle vector; /* that is written: `output`, or the stage's */
    void *data;
    char *slab;
    size_t slab_left;
};

struct filler {
    const struct filler_plan *plan;
    struct builder builder;
    duckdb_v2_data_chunk_handle stage; /* a VARCHAR vector for each column */
    struct pg_copy_field *fields;
    struct target targets[];
};

static bool is_fixed(const struct column *column)
{
    if (column->kind == KIND_TIMESTAMP || column->kind == KIND_TIMESTAMP_TZ)
        return column->per_second == MICROS_PER_SECOND;
    return column->kind == KIND_FLOAT || column->kind == KIND_DOUBLE ||
           (column->kind == KIND_SIGNED && column->size == column->pg.size);
}

static enum route route_of(const struct column *column, enum row_format format)
{
    if (format == ROWS_COPY_BINARY && is_fixed(column))
        return ROUTE_FIXED;
    if (column->kind >= KIND_LIST || column->id == TYPE_ID(VARIANT))
        return ROUTE_VALUE;
    bool is_bytes = column->kind == KIND_BLOB || (column->kind == KIND_TEXT && !column->needs_cast);
    return is_bytes ? ROUTE_BYTES : ROUTE_STAGED;
}

struct filler *filler_new(const struct filler_plan *plan)
{
    struct filler *filler = memory_new(1, sizeof *filler + plan->count * sizeof *filler->targets);
    filler->plan = plan;
    filler->builder.may_round = true;
    filler->fields = memory_new(plan->count, sizeof *filler->fields);
    for (size_t i = 0; i < plan->count; i++)
        filler->targets[i].route = route_of(&plan->columns[i], plan->splitter.format);
    return filler;
}

void filler_free(struct filler *filler)
{
    if (!filler)
        return;
    duckdb_v2_data_chunk_destroy(&filler->stage);
    builder_clear(&filler->builder);
    free(filler->fields);
    free(filler);
}

bool filler_locate(const struct filler_plan *plan, uint64_t line, const char *column,
                   struct error *err)
{
    text_write(err->where, sizeof err->where, "COPY %.63s, line %" PRIu64 "%s%s", plan->table, line,
               column ? ", column " : "", column ? column : "");
    return false;
}

static bool clear_stage(struct filler *filler, duckdb_v2_error_info_handle *info)
{
    if (filler->stage)
        return !duckdb_v2_data_chunk_clear(filler->stage, info);
    size_t count = filler->plan->count;
    duckdb_v2_logical_type_handle text = column_text_type(filler->builder.factory, false);
    duckdb_v2_logical_type_handle *types = memory_new(count, sizeof(duckdb_v2_logical_type_handle));
    for (size_t i = 0; i < count; i++)
        types[i] = text;
    bool failed =
        duckdb_v2_data_chunk_create(filler->builder.factory, types, count, &filler->stage, info);
    duckdb_v2_logical_type_destroy(&text);
    free(types);
    return !failed;
}

static bool aim(struct filler *filler, duckdb_v2_data_chunk_handle chunk, size_t rows,
                struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    bool failed = !clear_stage(filler, &info);
    for (size_t i = 0; !failed && i < filler->plan->count; i++) {
        struct target *target = &filler->targets[i];
        target->slab_left = 0;
        failed =
            duckdb_v2_data_chunk_get_vector(chunk, i, &target->output, &info) ||
            duckdb_v2_data_chunk_get_vector(target->route == ROUTE_STAGED ? filler->stage : chunk,
                                            i, &target->vector, &info) ||
            duckdb_v2_vector_set_size(target->vector, rows, &info) ||
            (target->route != ROUTE_VALUE &&
             duckdb_v2_vector_get_data_mutable(target->vector, &target->data, &info));
    }
    return !failed || engine_fail(&info, err);
}

static bool renew_slab(struct target *target, size_t size, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_arena_handle arena;
    if (duckdb_v2_vector_get_arena(target->vector, &arena, &info) ||
        duckdb_v2_arena_allocate(arena, size, (uint8_t **)&target->slab, &info))
        return engine_fail(&info, err);
    target->slab_left = size;
    return true;
}

static bool put_bytes(struct target *target, size_t row, struct reader text, struct error *err)
{
    duckdb_v2_bytes *bytes = (duckdb_v2_bytes *)target->data + row;
    *bytes = (duckdb_v2_bytes){.value.inlined.length = (uint32_t)text.left};
    if (text.left <= sizeof bytes->value.inlined.inlined) {
        memcpy(bytes->value.inlined.inlined, text.next, text.left);
        return true;
    }
    if (text.left > target->slab_left && !renew_slab(target, MAX(text.left, SLAB_SIZE), err))
        return false;
    memcpy(bytes->value.pointer.prefix, text.next, sizeof bytes->value.pointer.prefix);
    bytes->value.pointer.ptr = memcpy(target->slab, text.next, text.left);
    target->slab += text.left;
    target->slab_left -= text.left;
    return true;
}

/* Timestamps within some thousand years of overflow, infinities among them, are left to DuckDB. */
static bool put_fixed(struct target *target, const struct column *column, size_t row,
                      struct reader in)
{
    if (in.left != (size_t)column->pg.size)
        return false;
    if (in.left == 2) {
        ((uint16_t *)target->data)[row] = reader_u16(&in);
    } else if (in.left == 4) {
        ((uint32_t *)target->data)[row] = reader_u32(&in);
    } else {
        int64_t value = (int64_t)reader_u64(&in);
        if (column->per_second && (value > INT64_MAX / 100 * 99 || value < INT64_MIN / 100 * 99))
            return false;
        ((int64_t *)target->data)[row] =
            value + PG_EPOCH_DAYS * SECONDS_PER_DAY * column->per_second;
    }
    return true;
}

static bool put_value(struct filler *filler, size_t index, size_t row, const struct reader *text,
                      struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_value_handle value = NULL;
    if (!builder_build(&filler->builder, &filler->plan->columns[index], text, &value, err))
        return false;
    bool failed = duckdb_v2_vector_set_value(filler->targets[index].vector, row, value, &info);
    duckdb_v2_value_destroy(&value);
    return !failed || engine_fail(&info, err);
}

static void force_null(const struct filler_plan *plan, size_t index, struct pg_copy_field *field)
{
    const struct pg_copy_style *style = &plan->splitter.style;
    if (!field->bytes && plan->never_null[index])
        *field = (struct pg_copy_field){.bytes = style->null, .length = style->null_length};
    else if (field->bytes && plan->quoted_nulls[index] &&
             pg_copy_is_null(style, field->bytes, field->length))
        field->bytes = NULL;
}

static bool put_field(struct filler *filler, size_t index, size_t row, struct error *err)
{
    const struct column *column = &filler->plan->columns[index];
    struct target *target = &filler->targets[index];
    struct pg_copy_field *field = &filler->fields[index];
    bool binary = filler->plan->splitter.format == ROWS_COPY_BINARY;

    force_null(filler->plan, index, field);
    struct reader text = reader_of(field->bytes, field->length);
    if (!field->bytes && target->route == ROUTE_VALUE)
        return put_value(filler, index, row, NULL, err);
    if (!field->bytes)
        return !duckdb_v2_vector_set_null(target->vector, row, NULL);
    if (target->route == ROUTE_FIXED && put_fixed(target, column, row, text))
        return true;
    if (binary && column->kind == KIND_BLOB)
        return put_bytes(target, row, text, err);

    struct pg_value value = {column->pg.oid, binary, field->bytes, field->length};
    if (!field->is_ascii && !builder_text(&filler->builder, &value, &text, err))
        return false;
    if (target->route == ROUTE_VALUE || target->route == ROUTE_FIXED)
        return put_value(filler, index, row, &text, err);
    return (column->kind == KIND_TEXT || builder_adapt(&filler->builder, column, &text, err)) &&
           put_bytes(target, row, text, err);
}

static bool put_row(struct filler *filler, struct pg_copy_block *block, size_t first, size_t row,
                    struct error *err)
{
    const struct filler_plan *plan = filler->plan;
    uint64_t line = block->rows[first + row].line;
    size_t count = plan->count;
    if (!pg_copy_split(&plan->splitter, block, first + row, filler->fields, &count, err))
        return filler_locate(plan, line, NULL, err);
    for (size_t i = 0; i < count; i++) {
        if (!put_field(filler, i, row, err))
            return filler_locate(plan, line, plan->columns[i].name, err);
    }
    if (count == plan->count)
        return true;
    error_set(err, SQLSTATE_BAD_COPY_FORMAT, "missing data for column \"%s\"",
              plan->columns[count].name);
    return filler_locate(plan, line, NULL, err);
}

static bool cast_stage(struct filler *filler, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    for (size_t i = 0; i < filler->plan->count; i++) {
        const struct target *target = &filler->targets[i];
        if (target->route == ROUTE_STAGED &&
            duckdb_v2_vector_cast(filler->builder.factory, target->vector, target->output,
                                  DUCKDB_V2_CAST_MODE_NORMAL, NULL, NULL, &info))
            return engine_fail(&info, err);
    }
    return true;
}

/* A vector's cast does not say which row failed, so the first `count` are cast singly. If one of
 * them fails, that replaces `err`. */
static bool blame(struct filler *filler, const struct pg_copy_row *rows, size_t count,
                  struct error *err)
{
    const struct filler_plan *plan = filler->plan;
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < plan->count; i++) {
            struct column staged = {0};
            if (filler->targets[i].route != ROUTE_STAGED ||
                duckdb_v2_vector_get_view(filler->targets[i].vector, &staged.view, NULL) ||
                column_is_null(&staged, row))
                continue;
            duckdb_v2_str bytes = column_bytes(&staged, row);
            struct reader text = reader_of(bytes.ptr, bytes.len);
            duckdb_v2_value_handle value = NULL;
            if (!builder_build(&filler->builder, &plan->columns[i], &text, &value, err))
                return filler_locate(plan, rows[row].line, plan->columns[i].name, err);
            duckdb_v2_value_destroy(&value);
        }
    }
    return false;
}

bool filler_fill(struct filler *filler, duckdb_v2_factory_handle factory,
                 struct pg_copy_block *block, size_t *row, duckdb_v2_data_chunk_handle chunk,
                 struct error *err)
{
    idx_t capacity = 0;
    duckdb_v2_data_chunk_get_capacity(chunk, &capacity, NULL);
    size_t first = *row;
    size_t count = MIN(capacity, block->count - first);
    if (count == 0)
        return true;
    *row += count;

    filler->builder.factory = factory;
    if (!aim(filler, chunk, count, err))
        return false;
    size_t done = 0;
    while (done < count && put_row(filler, block, first, done, err))
        done++;
    return (done == count && cast_stage(filler, err)) ||
           blame(filler, block->rows + first, done, err);
}
