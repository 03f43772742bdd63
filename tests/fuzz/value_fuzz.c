/* Any bytes, as a parameter of any type in either format, give a value or an error of the client's
 * making. The first byte picks the type and the format. */
#include <stdlib.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/reader.h"
#include "base/text.h"
#include "engine/statement.h"

static const char *const types[] = {
    "BOOLEAN",
    "SMALLINT",
    "HUGEINT",
    "DECIMAL(10,2)",
    "FLOAT",
    "DOUBLE",
    "VARCHAR",
    "BLOB",
    "BIT",
    "UUID",
    "JSON",
    "DATE",
    "TIME",
    "TIMETZ",
    "TIMESTAMP",
    "TIMESTAMPTZ",
    "INTERVAL",
    "INTEGER[][]",
    "VARCHAR[]",
    "DECIMAL(4,1)[]",
    "MAP(INTEGER, BLOB)",
    "STRUCT(a INTEGER[], b JSON, c UNION(d DATE, e VARCHAR))",
};

static struct statement *statements[COUNT_OF(types)];

int LLVMFuzzerInitialize(UNUSED int *count, UNUSED char ***arguments)
{
    static struct connection *connection;
    struct error err;
    if (!engine_open(&err) || !(connection = connection_open(&err)))
        abort();
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        char *sql = text_format("SELECT $1::%s", types[i]);
        statements[i] = statement_parse(connection, sql, strlen(sql), &err);
        free(sql);
        if (!statements[i] || !statement_bind(statements[i], NULL, 0, &err))
            abort();
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader in = reader_of(data, size);
    uint8_t choice = reader_u8(&in);
    struct pg_value value = {.binary = choice & 0x80, .bytes = in.next, .length = in.left};
    struct error err;
    struct arguments *arguments =
        arguments_decode(statements[(choice & 0x7F) % COUNT_OF(types)], &value, &err);
    if (!arguments && !text_after(err.sqlstate, "22"))
        abort();
    arguments_free(arguments);
    return 0;
}
