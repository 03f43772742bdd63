#include "client/client.h"

#include <curl/curl.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/url.h"

#define CONNECT_SECONDS 10L
#define CHUNK           (1 * MIB)
#define MAX_REPLY       (256 * MIB)

struct client {
    struct target target;
    CURL *curl;
    struct curl_slist *connect_to;
    client_progress *progress;
    volatile sig_atomic_t interrupted;
};

struct transfer {
    struct client *client;
    const char *method;
    const char *path;
    const char *accept;
    json_t *body;
    int source_fd; /* the body, or -1 */
    int sink_fd;   /* takes a successful reply, or -1 */
    struct buffer reply;
    int local_errno; /* from reading the source or writing the sink */
    char reason[CURL_ERROR_SIZE];
};

struct client *client_open(const struct target_flags *flags, client_progress *progress,
                           struct error *err)
{
    struct client *client = memory_new(1, sizeof *client);
    client->progress = progress;
    if (!target_find(&client->target, flags, err) ||
        !((client->curl = curl_easy_init()) ||
          error_set(err, SQLSTATE_SYSTEM_ERROR, "could not start libcurl"))) {
        client_close(client);
        return NULL;
    }
    const char *address = client->target.address;
    if (address) {
        char *rule = text_format(strchr(address, ':') ? "::[%s]:" : "::%s:", address);
        client->connect_to = curl_slist_append(NULL, rule);
        free(rule);
    }
    return client;
}

void client_close(struct client *client)
{
    if (!client)
        return;
    curl_easy_cleanup(client->curl);
    curl_slist_free_all(client->connect_to);
    target_free(&client->target);
    free(client);
}

const struct target *client_target(const struct client *client)
{
    return &client->target;
}

void client_interrupt(struct client *client)
{
    client->interrupted = true;
}

static long status_of(const struct transfer *transfer)
{
    long status = 0;
    curl_easy_getinfo(transfer->client->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t on_read(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    ssize_t length = read(transfer->source_fd, bytes, size * count);
    if (length >= 0)
        return (size_t)length;
    transfer->local_errno = errno;
    return CURL_READFUNC_ABORT;
}

static size_t on_write(char *bytes, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    size_t length = size * count;
    if (transfer->sink_fd < 0 || status_of(transfer) / 100 != 2) {
        buffer_add(&transfer->reply, bytes, length);
        return transfer->reply.length <= MAX_REPLY ? length : 0;
    }
    if (file_write_all(transfer->sink_fd, bytes, length))
        return length;
    transfer->local_errno = errno;
    return 0;
}

static int on_progress(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    const struct transfer *transfer = context;
    if (transfer->source_fd >= 0)
        transfer->client->progress((uint64_t)sent, (uint64_t)to_send);
    else if (transfer->sink_fd >= 0)
        transfer->client->progress((uint64_t)received, (uint64_t)to_receive);
    else
        transfer->client->progress(0, 0);
    return transfer->client->interrupted;
}

static void set_connection(struct transfer *transfer)
{
    const struct client *client = transfer->client;
    CURL *curl = client->curl;
    char *url = text_format("%s%s", client->target.url, transfer->path);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    free(url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECT_TO, client->connect_to);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "brood/" BROOD_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, client->target.token);
    if (client->target.ca_cert)
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->target.ca_cert);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, (long)!client->target.is_own);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, client->target.is_own ? 0L : 2L);
    /* A proxy would read the token of a request that is not encrypted. */
    if (text_after(client->target.url, "http://") || client->target.address)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");

    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, transfer->reason);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, (long)CHUNK);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_write);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
}

/* Returns the headers that go with the body. */
static struct curl_slist *set_body(struct transfer *transfer)
{
    CURL *curl = transfer->client->curl;
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, transfer->method);
    if (transfer->body) {
        char *text = json_dumps(transfer->body, JSON_COMPACT);
        curl_easy_setopt(curl, CURLOPT_COPYPOSTFIELDS, text);
        free(text);
        return curl_slist_append(NULL, "Content-Type: application/json");
    }
    if (transfer->source_fd < 0)
        return NULL;

    struct stat status;
    if (fstat(transfer->source_fd, &status) == 0 && S_ISREG(status.st_mode))
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE,
                         (curl_off_t)(status.st_size - lseek(transfer->source_fd, 0, SEEK_CUR)));
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, (long)CHUNK);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_read);
    curl_easy_setopt(curl, CURLOPT_READDATA, transfer);
    return curl_slist_append(NULL, "Content-Type: application/octet-stream");
}

static const char *sqlstate_of_status(long status)
{
    switch (status) {
    case 401:
        return SQLSTATE_INVALID_AUTHORIZATION;
    case 403:
        return SQLSTATE_INSUFFICIENT_PRIVILEGE;
    case 404:
        return SQLSTATE_UNDEFINED_OBJECT;
    case 409:
        return SQLSTATE_DUPLICATE_OBJECT;
    default:
        return SQLSTATE_SYSTEM_ERROR;
    }
}

static bool explain_refusal(struct transfer *transfer, struct error *err)
{
    long status = status_of(transfer);
    json_auto_t *reply = json_loads(buffer_text(&transfer->reply), 0, NULL);
    if (!field_text(reply, "message"))
        return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "%s answered %s %s with HTTP status %ld",
                         transfer->client->target.url, transfer->method, transfer->path, status);
    error_set(err, field_text_or(reply, "sqlstate", sqlstate_of_status(status)), "%s",
              field_text(reply, "message"));
    return error_hint(err, "%s", field_text_or(reply, "hint", ""));
}

static bool check_outcome(struct transfer *transfer, CURLcode code, struct error *err)
{
    if (transfer->local_errno)
        return error_set_errno(err, transfer->local_errno, "could not %s",
                               transfer->source_fd >= 0 ? "read the file" : "write the output");
    if (code == CURLE_ABORTED_BY_CALLBACK)
        return error_set(err, SQLSTATE_QUERY_CANCELED, "canceling request due to user request");
    if (status_of(transfer) >= 300)
        return explain_refusal(transfer, err);
    if (code == CURLE_OK)
        return true;
    error_set(err, SQLSTATE_CONNECTION_FAILURE, "could not %s %s: %s",
              status_of(transfer) ? "read the whole reply of" : "reach",
              transfer->client->target.url,
              transfer->reason[0] ? transfer->reason : curl_easy_strerror(code));
    if (code == CURLE_PEER_FAILED_VERIFICATION)
        error_hint(err, "The URL must name a host that the certificate names. If it is "
                        "self-signed, copy server.crt from the server's folder and pass it as "
                        "--ca-cert.");
    return false;
}

/* Takes the transfer's body, and leaves its reply for the caller to free. */
static bool perform(struct transfer *transfer, struct error *err)
{
    CURL *curl = transfer->client->curl;
    transfer->client->interrupted = false;
    set_connection(transfer);
    char accept[128];
    text_write(accept, sizeof accept, "Accept: %s",
               transfer->accept ? transfer->accept : "application/json, */*;q=0.1");
    struct curl_slist *headers = curl_slist_append(set_body(transfer), accept);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);

    bool ok = check_outcome(transfer, curl_easy_perform(curl), err);
    curl_easy_reset(curl);
    curl_slist_free_all(headers);
    json_decref(transfer->body);
    return ok;
}

static json_t *perform_for_json(struct transfer *transfer, struct error *err)
{
    json_t *reply = NULL;
    json_error_t problem;
    if (perform(transfer, err)) {
        const char *text = transfer->reply.length ? buffer_text(&transfer->reply) : "{}";
        reply = json_loads(text, JSON_ALLOW_NUL, &problem);
        if (!reply)
            error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the reply of %s is not JSON: %s",
                      transfer->client->target.url, problem.text);
    }
    buffer_free(&transfer->reply);
    return reply;
}

json_t *client_call(struct client *client, const char *method, const char *path, json_t *body,
                    struct error *err)
{
    struct transfer transfer = {client, method, path, .body = body, .source_fd = -1, .sink_fd = -1};
    return perform_for_json(&transfer, err);
}

json_t *client_sql(struct client *client, const char *database, const char *sql, struct error *err)
{
    json_t *body = json_pack("{s:s, s:s*}", "sql", sql, "database", database);
    if (body)
        return client_call(client, "POST", "/v1/sql", body, err);
    error_set(err, SQLSTATE_INVALID_ENCODING, "the SQL text is not UTF-8");
    return NULL;
}

json_t *client_send_file(struct client *client, const char *name, int fd, struct error *err)
{
    struct buffer path = {0};
    buffer_add_text(&path, "/v1/uploads?name=");
    url_encode(&path, name);
    struct transfer transfer = {client, "POST", buffer_text(&path), .source_fd = fd, .sink_fd = -1};
    json_t *reply = perform_for_json(&transfer, err);
    buffer_free(&path);
    return reply;
}

char *client_upload(struct client *client, const char *file, struct error *err)
{
    bool is_input = text_equal(file, "-");
    int fd = is_input ? dup(STDIN_FILENO) : open(file, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_set_errno(err, errno, "could not open file \"%s\"", file);
        return NULL;
    }
    json_auto_t *reply = client_send_file(client, is_input ? "stdin" : basename(file), fd, err);
    close(fd);
    return reply ? text_copy(field_text_or(reply, "path", "")) : NULL;
}

bool client_download(struct client *client, const char *method, const char *path, json_t *body,
                     const char *accept, int fd, struct error *err)
{
    struct transfer transfer = {client, method, path, accept, body, .source_fd = -1, .sink_fd = fd};
    bool ok = perform(&transfer, err);
    buffer_free(&transfer.reply);
    return ok;
}
