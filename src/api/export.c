/* Making an export, and reading it by ranges. */
#include <inttypes.h>

#include "api/exchange.h"
#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "warehouse/exports.h"

#define MEDIA_TYPE "application/vnd.duckdb.file"

static bool create(struct exchange *exchange, struct error *err)
{
    json_auto_t *arguments = exchange_parse_body(exchange, err);
    json_t *result = arguments ? warehouse_run(exchange->warehouse, &exchange->who,
                                               exchange->route->operation, arguments, err)
                               : NULL;
    const char *host = http_header(exchange->request, "Host");
    if (result)
        json_object_set_new(result, "url",
                            json_sprintf("%s://%s%s",
                                         http_is_tls(exchange->request) ? "https" : "http",
                                         host ? host : "localhost", field_text(result, "path")));
    return exchange_reply(exchange, result);
}

const struct endpoint export_endpoint = {.respond = create};

struct download {
    struct export_file file;
    uint64_t next;
    uint64_t end;
};

/* Takes digits, if there are any. Too many give the largest offset. */
static bool take_offset(const char **text, uint64_t *offset)
{
    size_t length = strspn(*text, "0123456789");
    if (length > 0)
        *offset = MIN(strtoull(*text, NULL, 10), INT64_MAX);
    *text += length;
    return length > 0;
}

/* Narrows the download to a single range of bytes. As HTTP allows, anything else is ignored. */
static bool take_range(struct download *download, const char *header)
{
    uint64_t size = download->file.size;
    uint64_t first = 0;
    uint64_t last = INT64_MAX;
    const char *text = header ? text_after(header, "bytes=") : NULL;
    bool has_first = text && take_offset(&text, &first);
    if (!text || *text++ != '-')
        return false;
    bool has_last = take_offset(&text, &last);
    if (*text || (!has_first && !has_last) || last < first)
        return false;
    download->next = has_first ? first : size - MIN(last, size);
    download->end = has_first ? MIN(last + 1, size) : size;
    return true;
}

/* A revocation also cuts a download that has begun. */
static ssize_t produce(void *context, char *bytes, size_t size)
{
    struct exchange *exchange = context;
    struct download *download = exchange->state;
    struct principal who;
    struct error err;
    bool allowed = warehouse_authenticate(exchange->warehouse, exchange->token, &exchange->who.peer,
                                          &who, &err) &&
                   exports_check(exchange->warehouse, &who, &download->file, &err);
    principal_clear(&who);
    ssize_t got = allowed ? exports_read(exchange->warehouse, &download->file, bytes, size,
                                         download->next, download->end)
                          : -1;
    download->next += (uint64_t)MAX(got, 0);
    return got > 0 ? got : -1;
}

static PRINTF_LIKE(3, 4) void add_header(struct exchange *exchange, const char *name,
                                         const char *format, ...)
{
    char value[128];
    va_list arguments;
    va_start(arguments, format);
    text_vwrite(value, sizeof value, format, arguments);
    va_end(arguments);
    http_add_header(exchange->request, name, value);
}

/* HEAD obeys Range too. HTTP says otherwise, but DuckDB-Wasm takes a 200 to mean "no ranges". */
static bool respond(struct exchange *exchange, struct error *err)
{
    const char *id = field_text(exchange->arguments, "id");
    struct download *download = exchange->state = memory_new(1, sizeof *download);
    if (!exports_open(exchange->warehouse, &exchange->who, id,
                      field_text(exchange->arguments, "file"), &download->file, err))
        return false;

    uint64_t size = download->end = download->file.size;
    bool is_part = take_range(download, http_header(exchange->request, "Range"));
    if (download->next >= download->end) {
        exchange_refuse(exchange, 416, "RANGE_NOT_SATISFIABLE", "the range is outside the file");
        add_header(exchange, "Content-Range", "bytes */%" PRIu64, size);
        return true;
    }
    http_reply_sized(exchange->request, is_part ? 206 : 200, MEDIA_TYPE,
                     download->end - download->next, produce, exchange);
    if (is_part)
        add_header(exchange, "Content-Range", "bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
                   download->next, download->end - 1, size);
    add_header(exchange, "ETag", "\"%s\"", id);
    add_header(exchange, "Accept-Ranges", "bytes");
    add_header(exchange, "Cache-Control", "private, max-age=3600, immutable");
    return true;
}

static void finish(struct exchange *exchange)
{
    struct download *download = exchange->state;
    if (download)
        exports_close(&download->file);
    free(download);
}

const struct endpoint download_endpoint = {.respond = respond, .finish = finish};
