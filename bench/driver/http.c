/* POST /v1/sql on one connection. It is written on a bare socket, as the Postgres backend is, since
 * an HTTP library would take about as long as the server does. */
#include <jansson.h>
#include <openssl/ssl.h>
#include <string.h>

#include "backend.h"
#include "base/buffer.h"
#include "base/error.h"
#include "base/field.h"
#include "base/text.h"

#define LAST_CHUNK "\r\n0\r\n\r\n"

static _Thread_local struct {
    json_t *target;
    BIO *socket;
    char input[256 * KIB];
} session;

static bool open_session(const char *target, struct error *err)
{
    session.target = json_loads(target, 0, NULL);
    BIO *socket = session.socket = BIO_new_connect(field_text(session.target, "address"));
    BIO_set_conn_mode(socket, BIO_SOCK_NODELAY);
    if (field_flag(session.target, "tls")) {
        SSL_CTX *context = SSL_CTX_new(TLS_client_method());
        session.socket = BIO_push(BIO_new_ssl(context, true), socket);
        SSL_CTX_free(context);
    }
    return BIO_do_connect(session.socket) > 0 ||
           error_set(err, SQLSTATE_CONNECTION_FAILURE, "could not connect");
}

static bool prepare(UNUSED const char *sql, UNUSED bool binary, struct error *err)
{
    return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "HTTP has no prepared statements");
}

static bool send_request(const char *sql)
{
    json_t *body = json_pack("{s:s, s:b}", "sql", sql, "result_cache", false);
    char *text = json_dumps(body, JSON_COMPACT);
    struct buffer request = {0};
    buffer_printf(&request,
                  "POST /v1/sql HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\n"
                  "Accept: %s\r\nContent-Length: %zu\r\n\r\n%s",
                  field_text(session.target, "token"), field_text(session.target, "accept"),
                  strlen(text), text);
    bool ok = BIO_write(session.socket, request.data, (int)request.length) == (int)request.length;
    buffer_free(&request);
    free(text);
    json_decref(body);
    return ok;
}

/* Reads more after the `*length` bytes at hand. */
static bool receive(size_t *length)
{
    int count = BIO_read(session.socket, session.input + *length,
                         (int)(sizeof session.input - 1 - *length));
    *length += (size_t)MAX(count, 0);
    session.input[*length] = '\0';
    return count > 0;
}

static bool skip_chunks(size_t length)
{
    const size_t kept = strlen(LAST_CHUNK);
    while (memcmp(session.input + length - kept, LAST_CHUNK, kept) != 0) {
        memmove(session.input, session.input + length - kept, kept);
        length = kept;
        if (!receive(&length))
            return false;
    }
    return true;
}

static bool skip_bytes(int64_t count)
{
    for (size_t length = 0; count > 0; count -= (int64_t)length) {
        length = 0;
        if (!receive(&length))
            return false;
    }
    return true;
}

static bool run(const char *sql, UNUSED int64_t *rows, struct error *err)
{
    static const char counted[] = "Content-Length: ";
    size_t length = 0;
    char *end = NULL;
    bool ok = send_request(sql);
    while (ok && !end && (ok = receive(&length)))
        end = strstr(session.input, "\r\n\r\n");
    if (ok && !text_after(session.input, "HTTP/1.1 200"))
        return error_set(err, SQLSTATE_INTERNAL_ERROR, "%s", end + 4);
    if (ok) {
        const char *size =
            memmem(session.input, (size_t)(end - session.input), counted, strlen(counted));
        int64_t have = session.input + length - (end + 4);
        ok = size ? skip_bytes(strtoll(size + strlen(counted), NULL, 10) - have)
                  : skip_chunks(length);
    }
    return ok || error_set(err, SQLSTATE_CONNECTION_FAILURE, "the reply was cut short");
}

static void close_session(void)
{
    BIO_free_all(session.socket);
    json_decref(session.target);
    session.socket = NULL;
    session.target = NULL;
}

const struct backend http_backend = {open_session, prepare, run, close_session};
