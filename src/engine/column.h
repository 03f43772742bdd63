/* engine/column.h - a DuckDB type as a tree, with what Postgres calls it, and a view of one
 * vector of that type at a time. Internal to this folder. */
#ifndef BROOD_ENGINE_COLUMN_H
#define BROOD_ENGINE_COLUMN_H

#include "engine/internal.h"
#include "pg/layout.h"

#define TYPE_ID(name) DUCKDB_V2_LOGICAL_TYPE_ID_##name

enum column_kind {
    KIND_TEXT, /* also ENUM, and whatever has no better match */
    KIND_JSON, /* also VARIANT */
    KIND_BLOB,
    KIND_BIT,
    KIND_BOOLEAN,
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_BIGNUM,
    KIND_DECIMAL,
    KIND_FLOAT,
    KIND_DOUBLE,
    KIND_UUID,
    KIND_DATE,
    KIND_TIME,
    KIND_TIME_TZ,
    KIND_TIMESTAMP,
    KIND_TIMESTAMP_TZ,
    KIND_INTERVAL,

    /* These have children. */
    KIND_LIST, /* also ARRAY */
    KIND_MAP,  /* one child: a STRUCT of key and value */
    KIND_STRUCT,
    KIND_TUPLE,
    KIND_UNION, /* the first child is the tag */
};

struct column {
    duckdb_v2_logical_type_handle type;
    DUCKDB_V2_LOGICAL_TYPE_ID id;
    enum column_kind kind;
    struct pg_type pg;
    char *name; /* of a field or a member; otherwise NULL */

    uint8_t size; /* in bytes, of an integer or a decimal */
    uint8_t precision;
    uint8_t scale;
    int64_t per_second;  /* units of a time or timestamp */
    size_t array_length; /* of an ARRAY; 0 for a LIST */
    unsigned dimensions; /* of the Postgres array that it is sent as; 0 if it is none */

    struct column *children;
    size_t child_count;

    duckdb_v2_vector_view view;
    bool needs_cast;                  /* DuckDB turns the vector into text for us */
    duckdb_v2_data_chunk_handle cast; /* where it did */
};

/* `type` is borrowed. A zeroed column may be cleared too. */
void column_init(struct column *column, duckdb_v2_logical_type_handle type);
void column_init_id(struct column *column, duckdb_v2_factory_handle factory,
                    DUCKDB_V2_LOGICAL_TYPE_ID id);
void column_clear(struct column *column);

/* Sends a UINTEGER, or an array of them, as oid. Leaves any other column as it is. */
void column_use_oids(struct column *column);

/* VARCHAR or JSON, which the caller destroys. */
MUST_USE duckdb_v2_logical_type_handle column_text_type(duckdb_v2_factory_handle factory,
                                                        bool json);

/* The type of an array's elements, beneath all its dimensions. */
const struct column *column_element(const struct column *column);

/* Points the views at a vector of the chunk, which may be flattened. They last as long as it does.
 */
MUST_USE bool column_load_from(struct column *column, duckdb_v2_factory_handle factory,
                               duckdb_v2_data_chunk_handle chunk, size_t index, struct error *err);

/* The functions below take a slot: where the view keeps a row. */
static inline size_t column_slot(const struct column *column, size_t row)
{
    return column->view.sel ? column->view.sel[row] : row;
}

#define COLUMN_VALUE(column, type, slot) (((const type *)(column)->view.data)[slot])

static inline bool column_is_null(const struct column *column, size_t slot)
{
    return column->view.validity && !(column->view.validity[slot / 64] >> slot % 64 & 1);
}

/* DuckDB flips a UUID's first bit, so that it sorts as a signed number. */
#define UUID_FLIP (UINT64_C(1) << 63)

/* The bits of a UHUGEINT come back as they are. */
static inline __int128 column_integer(const struct column *column, size_t slot)
{
    bool is_unsigned = column->kind == KIND_UNSIGNED;
    switch (column->size) {
    case 1:
        return is_unsigned ? COLUMN_VALUE(column, uint8_t, slot)
                           : COLUMN_VALUE(column, int8_t, slot);
    case 2:
        return is_unsigned ? COLUMN_VALUE(column, uint16_t, slot)
                           : COLUMN_VALUE(column, int16_t, slot);
    case 4:
        return is_unsigned ? (int64_t)COLUMN_VALUE(column, uint32_t, slot)
                           : COLUMN_VALUE(column, int32_t, slot);
    case 8:
        return is_unsigned ? (__int128)COLUMN_VALUE(column, uint64_t, slot)
                           : COLUMN_VALUE(column, int64_t, slot);
    default: {
        duckdb_v2_uhugeint_t wide = COLUMN_VALUE(column, duckdb_v2_uhugeint_t, slot);
        return (__int128)((unsigned __int128)wide.upper << 64 | wide.lower);
    }
    }
}

static inline duckdb_v2_str column_bytes(const struct column *column, size_t slot)
{
    const duckdb_v2_bytes *bytes = &COLUMN_VALUE(column, duckdb_v2_bytes, slot);
    uint32_t length = bytes->value.inlined.length;
    bool inlined = length <= sizeof bytes->value.inlined.inlined;
    return (duckdb_v2_str){inlined ? bytes->value.inlined.inlined : bytes->value.pointer.ptr,
                           length};
}

/* Which rows of the child a list or a map consists of. Children are flat: rows are slots. */
static inline duckdb_v2_list_entry column_entries(const struct column *column, size_t slot)
{
    if (column->array_length)
        return (duckdb_v2_list_entry){slot * column->array_length, column->array_length};
    return COLUMN_VALUE(column, duckdb_v2_list_entry, slot);
}

#endif
