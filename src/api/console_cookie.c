/* Signing a browser in and out. */
#include <inttypes.h>
#include <stdlib.h>

#include "api/console.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
#include "config/config.h"

struct cookie_name {
    char text[32];
};

/* Browsers share cookies among a host's ports, so the name tells servers on one host apart. Under
 * TLS its prefix keeps a neighbouring domain from planting one. */
static struct cookie_name cookie_name(const struct http_request *request)
{
    const char *host = http_header(request, "Host");
    const char *colon = host ? strrchr(host, ':') : NULL;
    struct cookie_name name;
    text_write(name.text, sizeof name.text, "%sbrood%u", http_is_tls(request) ? "__Host-" : "",
               colon ? (uint16_t)strtoul(colon + 1, NULL, 10) : 0U);
    return name;
}

static bool is_from_console(const struct http_request *request)
{
    const char *site = http_header(request, "Sec-Fetch-Site");
    return http_header(request, "Brood-Console") && (!site || text_equal(site, "same-origin"));
}

const char *console_token(const struct http_request *request)
{
    return is_from_console(request) ? http_cookie(request, cookie_name(request).text) : NULL;
}

/* Another site must not sign a visitor in to an account of its choosing either. */
static bool check_origin(struct exchange *exchange, struct error *err)
{
    return is_from_console(exchange->request) ||
           error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                     "the request must come from this server's own pages, with the header "
                     "\"Brood-Console\"");
}

/* The page's origin tells of TLS that ends at a proxy. */
static bool reply_with_cookie(struct exchange *exchange, const char *token, int64_t lifetime)
{
    struct http_request *request = exchange->request;
    const char *origin = http_header(request, "Origin");
    bool is_secure = http_is_tls(request) || (origin && text_after(origin, "https://"));
    char *cookie = text_format("%s=%s; Max-Age=%" PRId64 "; Path=/; HttpOnly; SameSite=Strict%s",
                               cookie_name(request).text, token, (int64_t)(lifetime / SECOND),
                               is_secure ? "; Secure" : "");
    exchange_reply(exchange, json_object());
    http_add_header(request, "Set-Cookie", cookie);
    free(cookie);
    return true;
}

static bool sign_in(struct exchange *exchange, struct error *err)
{
    json_auto_t *arguments = exchange_parse_body(exchange, err);
    if (!arguments)
        return false;
    json_auto_t *login = warehouse_run(exchange->warehouse, &exchange->who,
                                       exchange->route->operation, arguments, err);
    return login &&
           reply_with_cookie(exchange, field_text(login, "token"), exchange->config->login_ttl);
}

static bool sign_in_with_token(struct exchange *exchange, struct error *err UNUSED)
{
    return reply_with_cookie(exchange, exchange->token, exchange->config->login_ttl);
}

/* A token that the user typed in is theirs to keep, which `logout` reports as the wrong state. */
static bool sign_out(struct exchange *exchange, struct error *err)
{
    json_auto_t *arguments = json_object();
    json_auto_t *result =
        warehouse_run(exchange->warehouse, &exchange->who, "logout", arguments, err);
    return (result || error_is(err, SQLSTATE_WRONG_STATE)) && reply_with_cookie(exchange, "", 0);
}

const struct endpoint sign_in_endpoint = {
    .begin = check_origin, .respond = sign_in, .is_public = true};
const struct endpoint token_sign_in_endpoint = {.begin = check_origin,
                                                .respond = sign_in_with_token};
const struct endpoint sign_out_endpoint = {.begin = check_origin, .respond = sign_out};
