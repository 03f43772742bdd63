#include "warehouse/tokens.h"

#include <sodium.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "warehouse/accounts.h"

#define SECRET_PREFIX "brood_"
#define SECRET_BYTES  24
#define LONGEST_TTL   (365 * DAY)

struct hash {
    char text[2 * crypto_hash_sha256_BYTES + 1];
};

/* A token is random, so one round of SHA-256 is enough, and the time that a look-up takes tells
 * nothing about it. */
static struct hash hash_of(const char *secret)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)secret, strlen(secret));
    struct hash hash;
    sodium_bin2hex(hash.text, sizeof hash.text, digest, sizeof digest);
    return hash;
}

static json_t *describe(const json_t *row)
{
    bool read_scaling = field_flag(row, "read_scaling");
    struct timestamp expiry = clock_format(field_integer(row, "expires_at"));
    return json_pack("{s:s, s:s, s:s*, s:s, s:s*, s:b, s:s}", "id", field_text(row, "id"), "name",
                     field_text(row, "name"), "description", field_text(row, "description"),
                     "created_ts", clock_format(field_integer(row, "created_at")).text, "expire_at",
                     field_is_set(row, "expires_at") ? expiry.text : NULL, "read_only",
                     read_scaling, "token_type", read_scaling ? "read_scaling" : "read_write");
}

json_t *tokens_insert(struct catalog *catalog, const struct new_token *token)
{
    unsigned char noise[SECRET_BYTES];
    char secret[sizeof SECRET_PREFIX + 2 * sizeof noise] = SECRET_PREFIX;
    random_bytes(noise, sizeof noise);
    sodium_bin2hex(secret + strlen(SECRET_PREFIX), 2 * sizeof noise + 1, noise, sizeof noise);

    struct id id = id_new();
    catalog_run(catalog,
                "INSERT INTO tokens (id, account_id, name, description, hash, read_scaling,"
                "  databases, limits, created_at, expires_at) "
                "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
                "iisssbjjIN", &id, &token->account_id, token->name, token->description,
                hash_of(secret).text, token->read_scaling, token->databases, token->limits,
                clock_wall(), token->expires_at);
    json_t *shown = describe(catalog_row(catalog, "SELECT * FROM tokens WHERE id = $1", "i", &id));
    json_object_set_new(shown, "token", json_string(secret));
    return shown;
}

static bool read_type(const char *type, struct new_token *token, struct error *err)
{
    token->read_scaling = text_equal(type, "read_scaling");
    return token->read_scaling || text_equal(type, "read_write") ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "token_type must be \"read_write\" or \"read_scaling\"");
}

static bool read_ttl(const json_t *ttl, struct new_token *token, struct error *err)
{
    if (!ttl || json_is_null(ttl))
        return true;
    json_int_t seconds = json_integer_value(ttl);
    if (seconds < 1 || seconds > LONGEST_TTL / SECOND)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "ttl must be a number of seconds from 1 to %d",
                         (int)(LONGEST_TTL / SECOND));
    token->expires_at = clock_wall() + seconds * SECOND;
    return true;
}

bool tokens_create(struct call *call, struct error *err)
{
    struct new_token token = {0};
    const char *username;
    const char *type = "read_write";
    json_t *ttl = NULL;
    if (!call_unpack(call, err, "{s:s, s:s, s?s, s?s, s?o !}", "username", &username, "name",
                     &token.name, "description", &token.description, "token_type", &type, "ttl",
                     &ttl) ||
        !check_name("token", token.name, err) || !read_type(type, &token, err) ||
        !read_ttl(ttl, &token, err))
        return false;

    const json_t *account = accounts_find(call, username, err);
    if (!account)
        return false;
    token.account_id = field_id(account, "id");
    if (!id_equal(&token.account_id, &call->scope->account_id) &&
        role_of(call->account) < ROLE_ADMIN)
        return error_set(err, SQLSTATE_INSUFFICIENT_PRIVILEGE,
                         "permission denied: only an admin can create a token for another user");
    call->result = tokens_insert(call->catalog, &token);
    return true;
}

static json_t *parse_column(const json_t *row, const char *column)
{
    const char *text = field_text(row, column);
    return text ? json_loads(text, 0, NULL) : NULL;
}

bool warehouse_authenticate(struct warehouse *warehouse, const char *token, struct principal *who,
                            struct error *err)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    const json_t *row = catalog_row(catalog,
                                    "SELECT tokens.*, accounts.name AS account FROM tokens "
                                    "JOIN accounts ON accounts.id = account_id WHERE hash = $1",
                                    "s", hash_of(token).text);
    *who = (struct principal){
        .scope.account_id = field_id(row, "account_id"),
        .scope.read_scaling = field_flag(row, "read_scaling"),
        .scope.databases = parse_column(row, "databases"),
        .token_id = field_id(row, "id"),
        .expires_at = field_integer(row, "expires_at"),
        .limits = parse_column(row, "limits"),
    };
    text_write(who->name, sizeof who->name, "%s", field_text_or(row, "account", ""));

    bool ok = catalog_ok(catalog, err);
    if (ok && !row)
        ok = error_set(err, SQLSTATE_INVALID_PASSWORD, "authentication failed: unknown token");
    if (ok && who->expires_at && who->expires_at <= clock_wall())
        ok = error_set(err, SQLSTATE_INVALID_PASSWORD, "authentication failed: the token expired");
    catalog_return(catalog);
    return ok;
}

void principal_clear(struct principal *who)
{
    json_decref(who->scope.databases);
    json_decref(who->limits);
    *who = (struct principal){0};
}
