#include "pg/types.h"

#include <stddef.h>

#include "base/macros.h"

static const struct pg_type_info types[] = {
    {OID_TEXT, 1009, -1, "text"},
    {OID_INT4, 1007, 4, "integer"},
    {OID_INT8, 1016, 8, "bigint"},
    {OID_INT2, 1005, 2, "smallint"},
    {OID_BOOL, 1000, 1, "boolean"},
    {OID_FLOAT4, 1021, 4, "real"},
    {OID_FLOAT8, 1022, 8, "double precision"},
    {OID_NUMERIC, 1231, -1, "numeric"},
    {OID_DATE, 1182, 4, "date"},
    {OID_TIME, 1183, 8, "time"},
    {OID_TIMETZ, 1270, 12, "time with time zone"},
    {OID_TIMESTAMP, 1115, 8, "timestamp"},
    {OID_TIMESTAMPTZ, 1185, 8, "timestamp with time zone"},
    {OID_INTERVAL, 1187, 16, "interval"},
    {OID_BYTEA, 1001, -1, "bytea"},
    {OID_UUID, 2951, 16, "uuid"},
    {OID_JSON, 199, -1, "json"},
    {OID_JSONB, 3807, -1, "jsonb"},
    {OID_BIT, 1561, -1, "bit"},
    {OID_VARBIT, 1563, -1, "bit varying"},
    {OID_OID, 1028, 4, "oid"},
    {OID_VARCHAR, 1015, -1, "character varying"},
    {OID_BPCHAR, 1014, -1, "character"},
    {OID_NAME, 1003, 64, "name"},
    {OID_CHAR, 1002, 1, "\"char\""},
    {OID_XML, 143, -1, "xml"},
    {OID_UNKNOWN, OID_UNKNOWN, -1, "unknown"},
};

const struct pg_type_info *pg_type_find(uint32_t oid)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].oid == oid || types[i].array_oid == oid)
            return &types[i];
    }
    return NULL;
}
