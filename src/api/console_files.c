/* The console's files, which web/ is built into. */
#include <inttypes.h>
#include <xxhash.h>

#include "api/console.h"
#include "base/text.h"
#include "config/config.h"
#include "http/accept.h"

extern const char embedded_index_html[], embedded_icon_svg[], embedded_inter_woff2[],
    embedded_console_js[], embedded_console_js_gz[], embedded_console_css[],
    embedded_console_css_gz[];
extern const size_t embedded_index_html_size, embedded_icon_svg_size, embedded_inter_woff2_size,
    embedded_console_js_size, embedded_console_js_gz_size, embedded_console_css_size,
    embedded_console_css_gz_size;

#define CONTENT(name) embedded_##name, &embedded_##name##_size

struct content {
    const char *bytes;
    const size_t *size;
};

static const struct file {
    const char *path;
    const char *type;
    struct content plain;
    struct content gzipped; /* where that is worth it */
} files[] = {
    {"/", "text/html; charset=utf-8", {CONTENT(index_html)}, {0}},
    {"/console/icon.svg", "image/svg+xml", {CONTENT(icon_svg)}, {0}},
    {"/console/inter.woff2", "font/woff2", {CONTENT(inter_woff2)}, {0}},
    {"/console/console.js", "text/javascript", {CONTENT(console_js)}, {CONTENT(console_js_gz)}},
    {"/console/console.css", "text/css", {CONTENT(console_css)}, {CONTENT(console_css_gz)}},
};

static const char *const headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; font-src 'self'; "
     "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"Cache-Control", "no-cache"},
    {"Vary", "Accept-Encoding"},
};

static void send_file(struct http_request *request, const struct file *file)
{
    static const char *const gzip[] = {"gzip"};
    const char *accepted = http_header(request, "Accept-Encoding");
    bool is_gzipped = file->gzipped.bytes && accepted && accept_choose(accepted, gzip, 1) == 0;
    struct content content = is_gzipped ? file->gzipped : file->plain;

    char tag[24];
    text_write(tag, sizeof tag, "\"%016" PRIx64 "\"", XXH3_64bits(content.bytes, *content.size));
    bool is_known = text_equal(http_header(request, "If-None-Match"), tag);
    http_reply(request, is_known ? 304 : 200, file->type, content.bytes, *content.size);
    http_add_header(request, "ETag", tag);
    if (is_gzipped)
        http_add_header(request, "Content-Encoding", "gzip");
    for (size_t i = 0; i < COUNT_OF(headers); i++)
        http_add_header(request, headers[i][0], headers[i][1]);
}

static bool respond_with_file(struct exchange *exchange, struct error *err UNUSED)
{
    for (const struct file *file = files; file < files + COUNT_OF(files); file++) {
        if (text_equal(file->path, http_path(exchange->request))) {
            send_file(exchange->request, file);
            return true;
        }
    }
    exchange_refuse(exchange, 404, "NOT_FOUND", "the console has no such file");
    return true;
}

static bool respond_with_facts(struct exchange *exchange, struct error *err UNUSED)
{
    return exchange_reply(exchange,
                          json_pack("{s:b}", "open_signup", exchange->config->open_signup));
}

const struct endpoint console_file_endpoint = {.respond = respond_with_file, .is_public = true};
const struct endpoint server_facts_endpoint = {.respond = respond_with_facts, .is_public = true};
