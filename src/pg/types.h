/* pg/types.h - the Postgres types that Brood sends or accepts. */
#ifndef BROOD_PG_TYPES_H
#define BROOD_PG_TYPES_H

#include <stdbool.h>
#include <stdint.h>

enum pg_oid {
    OID_BOOL = 16,
    OID_BYTEA = 17,
    OID_CHAR = 18,
    OID_NAME = 19,
    OID_INT8 = 20,
    OID_INT2 = 21,
    OID_INT4 = 23,
    OID_TEXT = 25,
    OID_OID = 26,
    OID_JSON = 114,
    OID_XML = 142,
    OID_FLOAT4 = 700,
    OID_FLOAT8 = 701,
    OID_UNKNOWN = 705,
    OID_BPCHAR = 1042,
    OID_VARCHAR = 1043,
    OID_DATE = 1082,
    OID_TIME = 1083,
    OID_TIMESTAMP = 1114,
    OID_TIMESTAMPTZ = 1184,
    OID_INTERVAL = 1186,
    OID_TIMETZ = 1266,
    OID_BIT = 1560,
    OID_VARBIT = 1562,
    OID_NUMERIC = 1700,
    OID_UUID = 2950,
    OID_JSONB = 3802,
};

#define PG_MAX_DIMENSIONS 6

struct pg_type_info {
    uint32_t oid;
    uint32_t array_oid;
    int16_t size;     /* -1 if it varies */
    const char *name; /* as messages spell it */
};

/* The type with that OID or, for the OID of an array, the type of its elements. NULL if unknown. */
const struct pg_type_info *pg_type_find(uint32_t oid);

/* Whether values of the type are plain text, in binary format too. */
static inline bool pg_type_is_string(uint32_t oid)
{
    return oid == OID_TEXT || oid == OID_VARCHAR || oid == OID_BPCHAR || oid == OID_NAME ||
           oid == OID_CHAR || oid == OID_XML || oid == OID_UNKNOWN;
}

#endif
