#include "sync/pump.h"

#include "base/text.h"

#define COPY_BATCH_BYTES   (64 * KIB)
#define INSERT_BATCH_BYTES MIB

struct flow {
    struct job *job;
    struct side *from;
    struct side *to;
    const char *table;
    const struct columns *columns;
    struct buffer batch; /* lines of COPY, or rows of an INSERT */
    int64_t batch_rows;
};

static bool has_copy(const struct side *side)
{
    return side->dialect != DIALECT_MOTHERDUCK;
}

/* Only the last result tells a complete COPY from one that was cut. */
static bool finish_copy(struct side *side, struct error *err)
{
    PGresult *result = PQgetResult(side->connection);
    bool ok = PQresultStatus(result) == PGRES_COMMAND_OK || side_fail(side, result, err);
    PQclear(result);
    if (ok)
        PQclear(PQgetResult(side->connection));
    return ok;
}

static bool send_batch(struct flow *flow, struct error *err)
{
    struct buffer *batch = &flow->batch;
    if (batch->length == 0)
        return true;
    bool ok =
        has_copy(flow->to)
            ? PQputCopyData(flow->to->connection, batch->data, (int)batch->length) == 1 ||
                  side_fail(flow->to, NULL, err)
            : side_run(flow->to, err, "INSERT INTO %s VALUES %s", flow->table, buffer_text(batch));
    job_advance(flow->job, flow->batch_rows);
    batch->length = 0;
    flow->batch_rows = 0;
    return ok;
}

static bool end_row(struct flow *flow, struct error *err)
{
    flow->batch_rows++;
    return flow->batch.length < (has_copy(flow->to) ? COPY_BATCH_BYTES : INSERT_BATCH_BYTES) ||
           send_batch(flow, err);
}

static bool read_copy(struct flow *flow, const char *query, struct error *err)
{
    if (!side_run(flow->from, err, "COPY (%s) TO STDOUT", query))
        return false;
    char *line;
    int length;
    while ((length = PQgetCopyData(flow->from->connection, &line, false)) > 0) {
        buffer_add(&flow->batch, line, (size_t)length);
        PQfreemem(line);
        if (!end_row(flow, err))
            return false;
    }
    return finish_copy(flow->from, err);
}

static void add_line(struct buffer *batch, const PGresult *row)
{
    for (int i = 0; i < PQnfields(row); i++) {
        const char *value = PQgetvalue(row, 0, i);
        if (PQgetisnull(row, 0, i))
            buffer_add_text(batch, "\\N");
        for (const char *end = value + PQgetlength(row, 0, i); value < end; value++) {
            if (*value == '\\' || (unsigned char)*value < ' ')
                buffer_printf(batch, "\\%03o", *value);
            else
                buffer_add(batch, value, 1);
        }
        buffer_add_u8(batch, i + 1 < PQnfields(row) ? '\t' : '\n');
    }
}

static bool add_values(struct flow *flow, const PGresult *row, struct error *err)
{
    struct buffer *batch = &flow->batch;
    buffer_add_text(batch, batch->length ? ",(" : "(");
    for (int i = 0; i < PQnfields(row); i++) {
        const struct column *column = &flow->columns->each[i];
        const char *value = PQgetvalue(row, 0, i);
        if (strlen(value) != (size_t)PQgetlength(row, 0, i))
            return error_set(err, SQLSTATE_INVALID_ENCODING,
                             "cannot send the NUL byte in column \"%s\"", column->name);
        if (PQgetisnull(row, 0, i))
            buffer_add_text(batch, "NULL");
        else if (text_equal(column->type, "BLOB"))
            sql_write(batch, "unhex(%L)", value + strlen("\\x"));
        else
            sql_write(batch, "%L", value);
        buffer_add_u8(batch, i + 1 < PQnfields(row) ? ',' : ')');
    }
    return true;
}

static bool take_row(struct flow *flow, const PGresult *row, struct error *err)
{
    if (PQresultStatus(row) != PGRES_SINGLE_TUPLE)
        return PQresultStatus(row) == PGRES_TUPLES_OK || side_fail(flow->from, row, err);
    if ((size_t)PQnfields(row) != flow->columns->count)
        return error_set(err, SQLSTATE_SERIALIZATION_FAILURE, "the source's columns have changed");
    if (has_copy(flow->to))
        add_line(&flow->batch, row);
    return (has_copy(flow->to) || add_values(flow, row, err)) && end_row(flow, err);
}

static bool read_rows(struct flow *flow, const char *query, struct error *err)
{
    PGconn *connection = flow->from->connection;
    bool ok = (PQsendQueryParams(connection, query, 0, NULL, NULL, NULL, NULL, 0) &&
               PQsetSingleRowMode(connection)) ||
              side_fail(flow->from, NULL, err);
    for (PGresult *row; ok && (row = PQgetResult(connection)); PQclear(row))
        ok = take_row(flow, row, err);
    return ok;
}

static bool end_copy(struct side *side, struct error *err)
{
    return PQputCopyEnd(side->connection, NULL) == 1 ? finish_copy(side, err)
                                                     : side_fail(side, NULL, err);
}

/* Without FREEZE, a PostgreSQL reader with an older snapshot would find the new table empty. */
bool pump(struct job *job, struct side *from, const char *query, struct side *to, const char *table,
          const struct columns *columns, struct error *err)
{
    struct flow flow = {job, from, to, table, columns, {0}, 0};
    bool ok = (!has_copy(to) || side_run(to, err, "COPY %s FROM STDIN (FREEZE)", table)) &&
              (has_copy(from) && has_copy(to) ? read_copy(&flow, query, err)
                                              : read_rows(&flow, query, err)) &&
              send_batch(&flow, err) && (!has_copy(to) || end_copy(to, err));
    buffer_free(&flow.batch);
    return ok;
}
