#include "sync/side.h"

#include <stdlib.h>

#include "base/text.h"
#include "client/postgres.h"
#include "sql/quote.h"
#include "sync/allow.h"

#define NO_FILE "/nonexistent"

static const char *const startup_options[] = {
    [DIALECT_BROOD] = "--saas_mode=true --max_staleness=0s",
    [DIALECT_MOTHERDUCK] = "", /* its Postgres endpoint always runs in a SaaS mode */
    [DIALECT_POSTGRES] = "",
};

/* Whatever the server's defaults, values are spelled exactly and as the other side reads them. */
static const char postgres_settings[] =
    "SELECT set_config('TimeZone', 'UTC', false), set_config('DateStyle', 'ISO', false),"
    " set_config('IntervalStyle', 'postgres', false), set_config('bytea_output', 'hex', false),"
    " set_config('extra_float_digits', '3', false), set_config('lock_timeout', '60s', false),"
    " set_config('standard_conforming_strings', 'on', false)";

struct login {
    const char *host;
    const char *address;
    const char *port;
    const char *user;
    const char *token;
    const char *database;
    const char *options;
    const char *sslmode;
    const char *authorities;
};

static void ignore_notice(void *context UNUSED, const char *message UNUSED)
{
}

/* Each value is one keyword's, and the database is not expanded, so no field can set another. The
 * files that libpq would take from the server's home folder are named, as missing ones. */
static bool dial(struct side *side, const struct login *login, struct error *err)
{
    const char *const settings[][2] = {
        {"host", login->host},
        {"hostaddr", login->address},
        {"port", login->port},
        {"user", login->user},
        {"password", login->token},
        {"dbname", login->database},
        {"options", login->options},
        {"sslmode", login->sslmode},
        {"sslrootcert", text_after(login->sslmode, "verify") ? login->authorities : NO_FILE},
        {"sslcert", NO_FILE},
        {"passfile", NO_FILE},
        {"gssencmode", "disable"},
        {"connect_timeout", "10"},
        {"keepalives_idle", "30"},
        {"keepalives_interval", "10"},
        {"client_encoding", "UTF8"},
        {"application_name", "brood sync"},
    };
    PQfinish(side->connection);
    side->connection = postgres_dial(settings, COUNT_OF(settings));
    if (PQstatus(side->connection) == CONNECTION_OK) {
        PQsetNoticeProcessor(side->connection, ignore_notice, NULL);
        return true;
    }
    return side_fail(side, NULL, err);
}

static bool dial_this_server(struct side *side, const struct job *job, struct login login,
                             struct error *err)
{
    struct postgres_address own;
    if (!postgres_split(field_text(job->endpoints, "pg"), &own, err))
        return false;
    login.host = login.address = own.host;
    login.port = own.port;
    login.sslmode = "prefer";
    return dial(side, &login, err);
}

static bool dial_host(struct side *side, const struct job *job, struct login login,
                      struct error *err)
{
    struct addresses addresses;
    int port = (int)field_integer(job->connection, "port");
    if (!allow_resolve(job->allow, login.host, port, &addresses, err))
        return false;
    login.sslmode = field_text_or(job->connection, "sslmode",
                                  addresses.are_loopback ? "prefer" : "verify-full");
    if (!addresses.are_loopback && !text_equal(login.sslmode, "verify-full"))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "sslmode must be verify-full for a host beyond loopback");

    char port_text[8];
    text_write(port_text, sizeof port_text, "%d", port);
    login.port = port_text;
    for (size_t i = 0; i < addresses.count; i++) {
        login.address = addresses.numeric[i];
        if (dial(side, &login, err))
            return true;
    }
    return false;
}

static bool learn_database(struct side *side, struct error *err)
{
    side->database = side_query(side, err, "SELECT current_database()");
    return side->database &&
           (cell(side->database, 0, 0) ||
            error_set(err, SQLSTATE_UNDEFINED_DATABASE, "the connection has no database"));
}

bool side_open_local(struct side *side, const struct job *job, const char *database,
                     struct error *err)
{
    struct login login = {.user = "brood",
                          .token = job->token,
                          .database = database,
                          .options = "--max_staleness=0s"};
    return dial_this_server(side, job, login, err) && learn_database(side, err);
}

bool side_open_remote(struct side *side, const struct job *job, struct error *err)
{
    const char *type = field_text(job->connection, "type");
    side->is_remote = true;
    side->dialect = text_equal(type, "brood")      ? DIALECT_BROOD
                    : text_equal(type, "postgres") ? DIALECT_POSTGRES
                                                   : DIALECT_MOTHERDUCK;
    struct login login = {
        .host = field_text(job->connection, "host"),
        .user = field_text_or(job->connection, "user", "postgres"),
        .token = field_text(job->connection, "token"),
        .database = field_text(job->connection, "database"),
        .options = startup_options[side->dialect],
        .authorities = job->authorities,
    };
    return (login.host ? dial_host(side, job, login, err)
                       : dial_this_server(side, job, login, err)) &&
           (side->dialect != DIALECT_POSTGRES || side_run(side, err, postgres_settings)) &&
           learn_database(side, err);
}

void side_close(struct side *side)
{
    PQfinish(side->connection);
    json_decref(side->database);
}

bool side_fail(const struct side *side, const PGresult *result, struct error *err)
{
    postgres_explain(side->connection, result, err);
    return side->is_remote && error_prefix(err, "remote server");
}

static void write_list(struct buffer *sql, const char *format, va_list arguments)
{
    for (; *format; format++) {
        if (*format != '%')
            buffer_add(sql, format, 1);
        else if (*++format == 'N')
            sql_add_name(sql, va_arg(arguments, const char *));
        else if (*format == 'L')
            sql_add_string(sql, va_arg(arguments, const char *));
        else
            buffer_add_text(sql, va_arg(arguments, const char *));
    }
}

void sql_write(struct buffer *sql, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_list(sql, format, arguments);
    va_end(arguments);
}

static json_t *rows_of(const PGresult *result)
{
    json_t *rows = json_array();
    for (int row = 0; row < PQntuples(result); row++) {
        json_t *values = json_array();
        for (int column = 0; column < PQnfields(result); column++) {
            json_t *value = PQgetisnull(result, row, column)
                                ? NULL
                                : json_string(PQgetvalue(result, row, column));
            json_array_append_new(values, value ? value : json_null());
        }
        json_array_append_new(rows, values);
    }
    return rows;
}

/* The extended protocol takes one statement, whatever the text holds. */
static json_t *query_list(struct side *side, struct error *err, const char *format,
                          va_list arguments)
{
    struct buffer sql = {0};
    write_list(&sql, format, arguments);
    PGresult *result =
        PQexecParams(side->connection, buffer_text(&sql), 0, NULL, NULL, NULL, NULL, 0);
    ExecStatusType status = PQresultStatus(result);
    json_t *rows = NULL;
    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK || status == PGRES_COPY_IN ||
        status == PGRES_COPY_OUT)
        rows = rows_of(result);
    else
        side_fail(side, result, err);
    PQclear(result);
    buffer_free(&sql);
    return rows;
}

json_t *side_query(struct side *side, struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *rows = query_list(side, err, format, arguments);
    va_end(arguments);
    return rows;
}

bool side_run(struct side *side, struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_auto_t *rows = query_list(side, err, format, arguments);
    va_end(arguments);
    return rows != NULL;
}

bool side_count(struct side *side, const char *from, int64_t *count, struct error *err)
{
    json_auto_t *rows = side_query(side, err, "SELECT count(*) FROM %s", from);
    return rows && ((cell(rows, 0, 0) && text_to_integer(cell(rows, 0, 0), count)) ||
                    error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "count() returned no number"));
}

const char *cell(const json_t *rows, size_t row, size_t column)
{
    return field_item(json_array_get(rows, row), column);
}

char *side_name_table(const struct side *side, const json_t *place)
{
    struct buffer name = {0};
    sql_write(&name, "%N.%N.%N", cell(side->database, 0, 0), field_text(place, "schema"),
              field_text(place, "table_name"));
    return buffer_text(&name);
}
