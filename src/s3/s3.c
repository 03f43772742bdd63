#include "s3/s3.h"

#include <errno.h>
#include <inttypes.h>
#include <netdb.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "net/url.h"
#include "s3/reply.h"
#include "s3/signature.h"

#define MOST_REPLY_BYTES (16 * MIB)
#define CONNECT_SECONDS  10L
#define STALL_SECONDS    60L
#define NAME_LETTERS     "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

struct s3 {
    struct s3_options options;
    CURL *curl;
};

struct request {
    struct s3 *s3;
    const char *method;
    const char *key; /* NULL for the bucket */
    const char *query;
    const char *headers[2]; /* that are not signed */
    const int *sink;        /* for a successful reply, in place of `reply` */
    const char *body;       /* of a PUT, unless that comes from `source` */
    int source;
    off_t sent;
    off_t size;
    struct buffer reply;
    struct error *err;
    bool has_failed; /* in a callback, which has set `err` */
};

static char *part_of(CURLU *url, CURLUPart part, unsigned flags, char *out, size_t size)
{
    char *text = NULL;
    text_write(out, size, "%s", curl_url_get(url, part, &text, flags) == CURLUE_OK ? text : "");
    curl_free(text);
    return out;
}

bool s3_parse_endpoint(const char *url, const char *region, struct s3_endpoint *endpoint,
                       struct error *err)
{
    char *text = url ? text_copy(url) : text_format("https://s3.%s.amazonaws.com", region);
    CURLU *parsed = curl_url();
    char host[sizeof endpoint->host], part[16];
    endpoint->is_secure = text_after(text, "https://");
    bool ok = (endpoint->is_secure || text_after(text, "http://")) && !strpbrk(text, "@?#") &&
              curl_url_set(parsed, CURLUPART_URL, text, 0) == CURLUE_OK &&
              text_equal(part_of(parsed, CURLUPART_PATH, 0, part, sizeof part), "/");

    const char *bare = part_of(parsed, CURLUPART_HOST, 0, host, sizeof host);
    bare += *bare == '[';
    text_write(endpoint->host, sizeof endpoint->host, "%.*s", (int)strcspn(bare, "]"), bare);
    part_of(parsed, CURLUPART_PORT, CURLU_DEFAULT_PORT, part, sizeof part);
    endpoint->port = (int)strtol(part, NULL, 10);
    part_of(parsed, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT, part, sizeof part);
    text_write(endpoint->authority, sizeof endpoint->authority, "%s%s%s", host, *part ? ":" : "",
               part);
    curl_url_cleanup(parsed);
    free(text);
    return ok || error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                           "endpoint must be a URL such as https://HOST:PORT, and nothing more");
}

static bool check_letters(const char *field, const char *text, const char *letters,
                          struct error *err)
{
    return (*text && *text != '.' && !text[strspn(text, letters)]) ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "%s has a character that it cannot have", field);
}

bool s3_check_names(const struct s3_options *options, struct error *err)
{
    return check_letters("region", options->region, NAME_LETTERS, err) &&
           check_letters("bucket", options->bucket, NAME_LETTERS ".", err) &&
           check_letters("access_key_id", options->access_key_id, NAME_LETTERS ".+=@:", err);
}

struct s3 *s3_open(const struct s3_options *options, struct error *err)
{
    if (!s3_check_names(options, err))
        return NULL;
    struct s3 s3 = {*options, curl_easy_init()};
    if (s3.curl)
        return (struct s3 *)memory_copy(&s3, sizeof s3);
    error_set(err, SQLSTATE_SYSTEM_ERROR, "could not start libcurl");
    return NULL;
}

void s3_close(struct s3 *s3)
{
    if (s3)
        curl_easy_cleanup(s3->curl);
    free(s3);
}

static curl_socket_t on_dial(void *context, curlsocktype purpose UNUSED, struct curl_sockaddr *to)
{
    struct request *request = context;
    const struct s3_options *options = &request->s3->options;
    char address[NI_MAXHOST] = "";
    getnameinfo(&to->addr, to->addrlen, address, sizeof address, NULL, 0, NI_NUMERICHOST);
    request->has_failed =
        options->may_dial && !options->may_dial(options->context, address, request->err);
    return request->has_failed ? CURL_SOCKET_BAD
                               : socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static long status_of(const struct request *request)
{
    long status = 0;
    curl_easy_getinfo(request->s3->curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t on_receive(char *bytes, size_t one UNUSED, size_t length, void *context)
{
    struct request *request = context;
    if (!request->sink || status_of(request) != 200) {
        buffer_add(&request->reply, bytes, length);
        return request->reply.length <= MOST_REPLY_BYTES ? length : 0;
    }
    if (file_write_all(*request->sink, bytes, length))
        return length;
    request->has_failed = true;
    error_set_errno(request->err, errno, "could not store object \"%s\"", request->key);
    return 0;
}

static size_t on_send(char *bytes, size_t one UNUSED, size_t room, void *context)
{
    struct request *request = context;
    ssize_t length = MIN((off_t)room, request->size - request->sent);
    if (request->body)
        memcpy(bytes, request->body + request->sent, (size_t)length);
    else
        length = pread(request->source, bytes, room, request->sent);
    request->sent += length;
    return length < 0 ? CURL_READFUNC_ABORT : (size_t)length;
}

static void add_path(struct buffer *path, const char *bucket, const char *key)
{
    buffer_printf(path, "/%s", bucket);
    char *segments = text_copy(key);
    for (char *rest = segments; rest;) {
        buffer_add_text(path, "/");
        url_encode(path, strsep(&rest, "/"));
    }
    free(segments);
}

static void prepare(struct request *request, const char *url, struct curl_slist *headers)
{
    CURL *curl = request->s3->curl;
    const struct s3_options *options = &request->s3->options;
    long stall = options->stall ? MAX(options->stall / SECOND, 1) : STALL_SECONDS;
    curl_easy_reset(curl);
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CAINFO, options->authorities);
    curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, MIN(CONNECT_SECONDS, stall));
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(options->timeout / MILLISECOND));
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, stall);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, on_dial);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, request);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_receive);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, request);
    curl_easy_setopt(curl, CURLOPT_READFUNCTION, on_send);
    curl_easy_setopt(curl, CURLOPT_READDATA, request);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, (long)text_equal(request->method, "PUT"));
    curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->size);
}

static bool explain_refusal(struct request *request)
{
    long status = status_of(request);
    json_auto_t *reply = reply_parse(&request->reply);
    bool is_passing = status == 409 || status == 429 || status >= 500 ||
                      text_equal(field_text(reply, "code"), "RequestTimeout") ||
                      text_equal(field_text(reply, "code"), "BadDigest");
    const char *sqlstate = status == 403   ? SQLSTATE_INSUFFICIENT_PRIVILEGE
                           : status == 404 ? SQLSTATE_UNDEFINED_OBJECT
                           : status == 412 ? SQLSTATE_SERIALIZATION_FAILURE
                           : is_passing    ? SQLSTATE_CONNECTION_FAILURE
                                           : SQLSTATE_INVALID_PARAMETER_VALUE;
    return error_set(request->err, sqlstate, "S3 answered %ld for \"%s\": %s", status,
                     request->key ? request->key : request->s3->options.bucket,
                     field_text_or(reply, "message", field_text_or(reply, "code", "no reason")));
}

static bool perform(struct request *request)
{
    const struct s3_options *options = &request->s3->options;
    struct buffer path = {0};
    add_path(&path, options->bucket, request->key);
    char *url = text_format("%s://%s%s%s%s", options->endpoint.is_secure ? "https" : "http",
                            options->endpoint.authority, buffer_text(&path),
                            *request->query ? "?" : "", request->query);
    struct curl_slist *headers =
        signature_headers(options, request->method, buffer_text(&path), request->query);
    for (size_t i = 0; i < COUNT_OF(request->headers) && request->headers[i]; i++)
        headers = curl_slist_append(headers, request->headers[i]);
    prepare(request, url, headers);
    CURLcode code = curl_easy_perform(request->s3->curl);
    curl_slist_free_all(headers);
    free(url);
    buffer_free(&path);

    if (code == CURLE_OK)
        return status_of(request) / 100 == 2 || explain_refusal(request);
    return !request->has_failed &&
           error_set(request->err, SQLSTATE_CONNECTION_FAILURE, "could not reach S3 at \"%s\": %s",
                     options->endpoint.authority, curl_easy_strerror(code));
}

/* For a request whose reply is not wanted. */
static bool perform_only(struct request *request)
{
    bool ok = perform(request);
    buffer_free(&request->reply);
    return ok;
}

json_t *s3_list(struct s3 *s3, const char *prefix, const char *page, struct error *err)
{
    struct buffer query = {0};
    if (page) {
        buffer_add_text(&query, "continuation-token=");
        url_encode(&query, page);
        buffer_add_text(&query, "&");
    }
    buffer_add_text(&query, "list-type=2&prefix=");
    url_encode(&query, prefix);
    struct request request = {s3, "GET", .query = buffer_text(&query), .err = err};
    json_t *listing = NULL;
    if (perform(&request) && !(listing = reply_parse(&request.reply)))
        error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" did not answer as an S3 server does",
                  s3->options.endpoint.authority);
    buffer_free(&request.reply);
    buffer_free(&query);
    return listing;
}

bool s3_get(struct s3 *s3, const char *key, const char *etag, int fd, struct error *err)
{
    char *match = text_format("If-Match: %.*s", (int)strcspn(etag, "\r\n"), etag);
    bool ok = perform_only(&(struct request){s3, "GET", key, "", {match}, &fd, .err = err});
    free(match);
    return ok;
}

bool s3_put(struct s3 *s3, const char *key, int fd, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_set_errno(err, errno, "could not examine the file for \"%s\"", key);
    if ((size_t)status.st_size > S3_LARGEST_PUT)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "object \"%s\" cannot be larger than %zu GB",
                         key, S3_LARGEST_PUT / GIB);
    return perform_only(
        &(struct request){s3, "PUT", key, "", .source = fd, .size = status.st_size, .err = err});
}

bool s3_read(struct s3 *s3, const char *key, uint64_t offset, size_t length, struct buffer *out,
             struct error *err)
{
    char range[64];
    text_write(range, sizeof range, "Range: bytes=%" PRIu64 "-%" PRIu64, offset,
               offset + length - 1);
    struct request request = {s3, "GET", key, "", {range}, .err = err};
    bool ok = perform(&request);
    if (ok)
        buffer_add(out, request.reply.data, MIN(request.reply.length, length));
    buffer_free(&request.reply);
    return ok;
}

bool s3_write(struct s3 *s3, const char *key, const struct buffer *bytes, bool only_new,
              struct error *err)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned size = 0;
    char header[128] = "Content-MD5: ";
    if (!EVP_Digest(bytes->data, bytes->length, digest, &size, EVP_md5(), NULL))
        return error_set(err, SQLSTATE_SYSTEM_ERROR, "could not compute an MD5 digest");
    EVP_EncodeBlock((unsigned char *)header + strlen(header), digest, (int)size);
    struct request request = {s3, "PUT", key, "", .body = bytes->data, .err = err};
    request.size = (off_t)bytes->length;
    request.headers[0] = header;
    request.headers[1] = only_new ? "If-None-Match: *" : NULL;
    return perform_only(&request);
}

bool s3_delete(struct s3 *s3, const char *key, struct error *err)
{
    return perform_only(&(struct request){s3, "DELETE", key, "", .err = err});
}
