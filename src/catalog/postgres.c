/* The catalog in PostgreSQL, where the nodes of a cluster share it. */
#include <inttypes.h>
#include <libpq-fe.h>
#include <poll.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/reader.h"
#include "base/text.h"
#include "catalog/migrate.h"
#include "catalog/pool.h"

#define CONNECTIONS       8
#define ASIDE_CONNECTIONS 3
#define MOST_QUEUED       256
#define STATEMENT_TIMEOUT MINUTE

/* What SQLite's one writer becomes. The number spells "brood". */
#define TAKE_LOCK "SELECT pg_advisory_xact_lock(422910652260)"

/* Text compares by its bytes and lower() knows only ASCII, as in SQLite, if every column and every
 * parameter says so. */
#define BYTEWISE " COLLATE \"C\""

enum {
    BOOL_OID = 16,
    BYTEA_OID = 17,
    INT8_OID = 20,
    INT2_OID = 21,
    INT4_OID = 23,
    TEXT_OID = 25,
    NUMERIC_OID = 1700,
};

/* How the connections of a pool write. */
struct access {
    const char *synchronous_commit;
    bool takes_lock;
};

static const struct access to_serve = {"on", true};
static const struct access to_serve_aside = {"off", false};

struct connection {
    PGconn *server;
    const struct access *access;
    int unread; /* results that are on their way, and that only matter if they are errors */
};

/* Only the first line is kept: the rest is advice for a person at psql. */
static bool explain(PGconn *server, const PGresult *result, struct error *err)
{
    const char *code = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);
    const char *message =
        code ? PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY) : PQerrorMessage(server);
    const char *sqlstate = SQLSTATE_IO_ERROR;
    if (!text_equal(severity, "ERROR"))
        sqlstate = SQLSTATE_CONNECTION_FAILURE;
    else if (text_after(code, "22") || text_equal(code, SQLSTATE_DISK_FULL))
        sqlstate = code; /* a value, such as text that is not UTF-8, or no room for it */
    else if (text_after(code, "23") || text_after(code, "42"))
        sqlstate = SQLSTATE_INTERNAL_ERROR;
    return error_set(err, sqlstate, "%.*s", (int)strcspn(message, "\n"), message);
}

/* Called while the server is busy. TCP notices a machine that has gone, but not a stopped process.
 */
static bool await_input(PGconn *server, struct error *err)
{
    struct pollfd input = {.fd = PQsocket(server), .events = POLLIN};
    if (poll(&input, 1, (STATEMENT_TIMEOUT + SECOND) / MILLISECOND) == 0)
        return error_set(err, SQLSTATE_CONNECTION_FAILURE, "PostgreSQL does not answer");
    return PQconsumeInput(server) || explain(server, NULL, err);
}

/* Reads the results of one command, and leaves the last in `*last`, which the caller clears. */
static bool receive(PGconn *server, PGresult **last, struct error *err)
{
    for (;;) {
        while (PQisBusy(server))
            if (!await_input(server, err))
                return false;
        PGresult *result = PQgetResult(server);
        if (!result)
            return true;
        PQclear(*last);
        *last = result;
        if (PQresultStatus(result) == PGRES_FATAL_ERROR)
            return explain(server, result, err);
        if (PQresultStatus(result) == PGRES_PIPELINE_SYNC)
            return true;
    }
}

static bool catch_up(struct connection *connection, struct error *err)
{
    PGresult *result = NULL;
    bool ok = true;
    for (; ok && connection->unread > 0; connection->unread--)
        ok = receive(connection->server, &result, err);
    PQclear(result);
    return ok;
}

static bool run_script(void *opened, const char *sql, struct error *err)
{
    static const char type[] = " TEXT";
    struct connection *connection = opened;
    PGconn *server = connection->server;
    if (!catch_up(connection, err))
        return false;

    struct buffer script = {0};
    for (const char *found; (found = strstr(sql, type)); sql = found + strlen(type))
        buffer_printf(&script, "%.*s%s" BYTEWISE, (int)(found - sql), sql, type);
    buffer_add_text(&script, sql);
    bool sent = PQexitPipelineMode(server) && PQsendQuery(server, buffer_text(&script));
    buffer_free(&script);
    connection->unread++;
    return sent ? catch_up(connection, err) : explain(server, NULL, err);
}

static bool send_prepare(PGconn *server, const char *name, const struct statement *statement)
{
    static const Oid oids[] = {
        [PARAMETER_TEXT] = TEXT_OID, [PARAMETER_INTEGER] = INT8_OID, [PARAMETER_BYTES] = BYTEA_OID};
    Oid types[MAX_PARAMETERS] = {0};
    for (int i = 0; i < statement->count; i++)
        types[i] = oids[statement->parameters[i].type];

    struct buffer sql = {0};
    for (const char *next = statement->sql; *next;) {
        char *end = NULL;
        long number = *next == '$' ? strtol(next + 1, &end, 10) : 0;
        if (number > 0 && number <= statement->count && types[number - 1] == TEXT_OID) {
            buffer_printf(&sql, "($%ld" BYTEWISE ")", number);
            next = end;
        } else {
            buffer_add(&sql, next++, 1);
        }
    }
    bool ok = PQsendPrepare(server, name, buffer_text(&sql), statement->count, types);
    buffer_free(&sql);
    return ok;
}

/* Values travel in binary, both ways. */
static bool send_execute(PGconn *server, const char *name, const struct statement *statement)
{
    const char *values[MAX_PARAMETERS];
    uint64_t integers[MAX_PARAMETERS];
    int lengths[MAX_PARAMETERS];
    int formats[MAX_PARAMETERS];
    for (int i = 0; i < statement->count; i++) {
        const struct parameter *parameter = &statement->parameters[i];
        bool is_integer = parameter->type == PARAMETER_INTEGER;
        integers[i] = htobe64((uint64_t)parameter->integer);
        values[i] = is_integer ? (const char *)&integers[i] : parameter->bytes;
        if (parameter->is_null)
            values[i] = NULL;
        lengths[i] = (int)(is_integer ? sizeof integers[i] : parameter->length);
        formats[i] = 1;
    }
    return PQsendQueryPrepared(server, name, statement->count, values, lengths, formats, 1);
}

/* The whole part, since a numeric is only ever a sum() of integers. Its digits are in base 10000.
 */
static int64_t read_numeric(struct reader *value)
{
    int count = reader_u16(value);
    int weight = (int16_t)reader_u16(value);
    bool is_negative = reader_u16(value) != 0;
    reader_u16(value); /* the scale */
    uint64_t whole = 0;
    for (int i = 0; i <= weight; i++)
        whole = whole * 10000 + (i < count ? reader_u16(value) : 0);
    return (int64_t)(is_negative ? -whole : whole);
}

static json_t *read_column(const PGresult *result, int row, int column)
{
    if (PQgetisnull(result, row, column))
        return json_null();
    const char *bytes = PQgetvalue(result, row, column);
    size_t length = (size_t)PQgetlength(result, row, column);
    struct reader value = reader_of(bytes, length);
    switch (PQftype(result, column)) {
    case BOOL_OID:
        return json_integer(reader_u8(&value));
    case INT2_OID:
        return json_integer((int16_t)reader_u16(&value));
    case INT4_OID:
        return json_integer((int32_t)reader_u32(&value));
    case INT8_OID:
        return json_integer((int64_t)reader_u64(&value));
    case NUMERIC_OID:
        return json_integer(read_numeric(&value));
    default:
        return json_stringn_nocheck(bytes, length);
    }
}

static bool receive_rows(PGconn *server, struct statement *statement, struct error *err)
{
    PGresult *result = NULL;
    bool ok = receive(server, &result, err);
    for (int i = 0; ok && i < PQntuples(result); i++) {
        json_t *row = json_object();
        for (int column = 0; column < PQnfields(result); column++)
            json_object_set_new(row, PQfname(result, column), read_column(result, i, column));
        json_array_append_new(statement->rows, row);
    }
    statement->changes = ok ? strtoul(PQcmdTuples(result), NULL, 10) : 0;
    PQclear(result);
    return ok;
}

/* One round trip. A pipeline is one transaction, which has committed once its end is confirmed. */
static bool execute(void *opened, void **plan, struct statement *statement, struct error *err)
{
    struct connection *connection = opened;
    PGconn *server = connection->server;
    char name[24];
    text_write(name, sizeof name, "%p", (const void *)statement->sql);
    bool prepares = !*plan;
    bool locks = statement->is_lone_write && connection->access->takes_lock;
    *plan = connection;

    if (!PQenterPipelineMode(server) ||
        (locks && !PQsendQueryParams(server, TAKE_LOCK, 0, NULL, NULL, NULL, NULL, 0)) ||
        (prepares && !send_prepare(server, name, statement)) ||
        !send_execute(server, name, statement) || !PQpipelineSync(server))
        return explain(server, NULL, err);

    connection->unread += locks + prepares;
    if (statement->is_queued) {
        connection->unread += 2; /* its rows, and the end */
        return connection->unread < MOST_QUEUED || catch_up(connection, err);
    }
    if (!catch_up(connection, err) || !receive_rows(server, statement, err))
        return false;
    connection->unread++;
    return catch_up(connection, err);
}

/* All that a server says unasked is that it is closing the connection. */
static bool is_lost(void *opened)
{
    struct pollfd input = {.fd = PQsocket(((struct connection *)opened)->server), .events = POLLIN};
    return poll(&input, 1, 0) > 0;
}

static void close_connection(void *opened)
{
    PQfinish(((struct connection *)opened)->server);
    free(opened);
}

/* What comes before the URL is a default, which the URL may override. */
static PGconn *dial(const struct origin *origin)
{
    char seconds[24], milliseconds[24];
    text_write(seconds, sizeof seconds, "%" PRId64, (origin->timeout + SECOND - 1) / SECOND);
    text_write(milliseconds, sizeof milliseconds, "%" PRId64, origin->timeout / MILLISECOND);
    const char *const settings[][2] = {
        {"application_name", "brood"}, {"target_session_attrs", "read-write"},
        {"connect_timeout", seconds},  {"tcp_user_timeout", milliseconds},
        {"keepalives_idle", "1"},      {"keepalives_interval", "1"},
        {"dbname", origin->address},   {"client_encoding", "UTF8"},
    };
    const char *keys[COUNT_OF(settings) + 1] = {0};
    const char *values[COUNT_OF(settings) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    return PQconnectdbParams(keys, values, true);
}

/* A node that is paused or cut off loses its transaction, and so the lock. */
static bool set_up(struct connection *connection, int64_t timeout, struct error *err)
{
    const char *encoding = PQparameterStatus(connection->server, "server_encoding");
    if (!text_equal(encoding, "UTF8") && !text_equal(encoding, "SQL_ASCII"))
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "its database has encoding %s, and needs UTF8", encoding);
    char *script = text_format(
        "SET idle_in_transaction_session_timeout = %" PRId64 "; SET tcp_user_timeout = %" PRId64 ";"
        "SET tcp_keepalives_idle = 1; SET tcp_keepalives_interval = 1;"
        "SET statement_timeout = %" PRId64 "; SET lock_timeout = 0; SET synchronous_commit = %s;"
        "SET default_transaction_isolation = 'read committed'; SET jit = off",
        timeout / MILLISECOND, timeout / MILLISECOND, STATEMENT_TIMEOUT / MILLISECOND,
        connection->access->synchronous_commit);
    bool ok = run_script(connection, script, err);
    free(script);
    return ok;
}

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

static void *open_connection(const struct origin *origin, struct error *err)
{
    struct connection *connection = memory_new(1, sizeof *connection);
    *connection = (struct connection){.server = dial(origin), .access = origin->access};
    PQsetNoticeProcessor(connection->server, ignore_notice, NULL);
    if (PQstatus(connection->server) == CONNECTION_OK ? set_up(connection, origin->timeout, err)
                                                      : explain(connection->server, NULL, err))
        return connection;
    close_connection(connection);
    return NULL;
}

static const struct driver postgres = {
    .open = open_connection,
    .close = close_connection,
    .is_lost = is_lost,
    .run_script = run_script,
    .execute = execute,
    .begin_casual = "BEGIN; SET LOCAL synchronous_commit = off",
    .lock_key = "SELECT pg_advisory_xact_lock(0, hashtext($1))",
    .read_clock = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint AS now",
};

/* libpq quotes what it cannot parse, and takes the rest of a password that has a bare "@" or "/"
 * for a host or a database, which its errors then name. */
static bool check_url(const char *url, struct error *err)
{
    bool has_scheme = text_after(url, "postgres://") || text_after(url, "postgresql://");
    PQconninfoOption *options = has_scheme ? PQconninfoParse(url, NULL) : NULL;
    bool ok = options != NULL;
    for (const PQconninfoOption *each = options; ok && each->keyword; each++)
        if (text_equal(each->keyword, "host") || text_equal(each->keyword, "port") ||
            text_equal(each->keyword, "dbname"))
            ok = !each->val || !strchr(each->val, '@');
    PQconninfoFree(options);
    if (ok)
        return true;
    error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "the catalog's URL is not valid");
    return error_hint(err, "Write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode "
                           "any @, / or %% in the password.");
}

static struct catalog_pool *connect_pool(const char *url, int64_t timeout, bool migrates,
                                         struct error *err)
{
    if (!check_url(url, err))
        return NULL;
    struct origin origin = {&postgres, .access = &to_serve, .begin = "BEGIN; " TAKE_LOCK,
                            .max_connections = CONNECTIONS, .timeout = timeout};
    struct catalog_pool *pool = catalog_pool_new(origin, url);
    if ((migrates ? catalog_migrate : catalog_check_version)(pool, &catalog_schema, err))
        return pool;
    catalog_pool_close(pool);
    return NULL;
}

struct catalog_pool *catalog_pool_connect(const char *url, int64_t timeout, struct error *err)
{
    return connect_pool(url, timeout, true, err);
}

struct catalog_pool *catalog_pool_visit(const char *url, int64_t timeout, struct error *err)
{
    return connect_pool(url, timeout, false, err);
}

struct catalog_pool *catalog_pool_connect_aside(struct catalog_pool *pool,
                                                const struct catalog_schema *schema,
                                                struct error *err)
{
    if (!catalog_migrate(pool, schema, err))
        return NULL;
    struct origin origin = {&postgres, .access = &to_serve_aside, .begin = "BEGIN",
                            .max_connections = ASIDE_CONNECTIONS, .timeout = pool->origin.timeout};
    return catalog_pool_new(origin, pool->origin.address);
}
