/* libpq logs in, with whatever TLS and authentication the server wants. After that the socket is
 * ours: libpq would copy every value of a result, which takes as long as Brood needs to send it. */
#include <errno.h>
#include <fcntl.h>
#include <libpq-fe.h>
#include <openssl/ssl.h>
#include <unistd.h>

#include "backend.h"
#include "base/error.h"
#include "base/file.h"
#include "pg/message.h"

#define READ_SIZE (256 * KIB)

static _Thread_local PGconn *connection;
static _Thread_local SSL *tls;
static _Thread_local struct buffer input;
static _Thread_local struct buffer output;
static _Thread_local struct buffer execution; /* the messages that run the prepared statement */

static bool lost(struct error *err)
{
    return error_set(err, SQLSTATE_CONNECTION_FAILURE, "lost the connection to the server");
}

static bool send_all(const struct buffer *messages)
{
    if (tls)
        return SSL_write(tls, messages->data, (int)messages->length) > 0;
    return file_write_all(PQsocket(connection), messages->data, messages->length);
}

static bool receive_more(void)
{
    char *space = buffer_reserve(&input, READ_SIZE);
    ssize_t length =
        tls ? SSL_read(tls, space, READ_SIZE) : read(PQsocket(connection), space, READ_SIZE);
    if (length <= 0)
        return false;
    input.length += (size_t)length;
    return true;
}

/* Sends `messages` and reads up to ReadyForQuery. */
static bool exchange(const struct buffer *messages, int64_t *rows, struct error *err)
{
    if (!send_all(messages))
        return lost(err);

    bool ok = true;
    while (receive_more()) {
        size_t taken = 0;
        struct pg_header header;
        while (input.length - taken >= PG_HEADER_SIZE) {
            if (!pg_decode_header(input.data + taken, &header))
                return lost(err);
            if (input.length - taken - PG_HEADER_SIZE < header.body_length)
                break;
            const char *body = input.data + taken + PG_HEADER_SIZE;
            taken += PG_HEADER_SIZE + header.body_length;

            if (header.type == 'D' || header.type == 'd') {
                ++*rows;
            } else if (header.type == 'E') {
                pg_decode_report(reader_of(body, header.body_length), err);
                ok = false;
            } else if (header.type == 'Z') {
                buffer_consume(&input, taken);
                return ok;
            }
        }
        buffer_consume(&input, taken);
    }
    return ok && lost(err);
}

static bool postgres_open(const char *conninfo, struct error *err)
{
    connection = PQconnectdb(conninfo);
    if (PQstatus(connection) != CONNECTION_OK)
        return error_set(err, SQLSTATE_CONNECTION_FAILURE, "%s", PQerrorMessage(connection));
    tls = PQsslStruct(connection, "OpenSSL");
    return fcntl(PQsocket(connection), F_SETFL, 0) == 0 ||
           error_set_errno(err, errno, "could not make the socket block");
}

static void add_message(struct buffer *out, char type, const char *body, size_t length)
{
    size_t begun = pg_begin(out, type);
    buffer_add(out, body, length);
    pg_end(out, begun);
}

/* The same four messages as libpq's PQexecPrepared() sends. */
static void build_execution(bool binary)
{
    execution.length = 0;
    size_t begun = pg_begin(&execution, 'B');
    buffer_add_cstring(&execution, "");
    buffer_add_cstring(&execution, "timed");
    buffer_add_u16(&execution, 0); /* parameter formats */
    buffer_add_u16(&execution, 0); /* parameters */
    buffer_add_u16(&execution, 1); /* result formats */
    buffer_add_u16(&execution, binary);
    pg_end(&execution, begun);
    add_message(&execution, 'D', "P", sizeof "P");
    add_message(&execution, 'E', "\0\0\0\0", sizeof "\0\0\0\0"); /* unnamed portal, all rows */
    add_message(&execution, 'S', NULL, 0);
}

static bool postgres_prepare(const char *sql, bool binary, struct error *err)
{
    build_execution(binary);
    output.length = 0;
    add_message(&output, 'C', "Stimed", sizeof "Stimed");
    size_t begun = pg_begin(&output, 'P');
    buffer_add_cstring(&output, "timed");
    buffer_add_cstring(&output, sql);
    buffer_add_u16(&output, 0); /* parameter types */
    pg_end(&output, begun);
    add_message(&output, 'S', NULL, 0);
    int64_t rows = 0;
    return exchange(&output, &rows, err);
}

static bool postgres_run(const char *sql, int64_t *rows, struct error *err)
{
    if (!sql)
        return exchange(&execution, rows, err);
    output.length = 0;
    add_message(&output, 'Q', sql, strlen(sql) + 1);
    return exchange(&output, rows, err);
}

static void postgres_close(void)
{
    PQfinish(connection);
    connection = NULL;
    buffer_free(&input);
    buffer_free(&output);
}

const struct backend postgres_backend = {postgres_open, postgres_prepare, postgres_run,
                                         postgres_close};
