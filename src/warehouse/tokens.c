#include "warehouse/tokens.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "warehouse/accounts.h"
#include "warehouse/audit.h"
#include "warehouse/secret.h"

#define LONGEST_TTL       (365 * DAY)
#define USUAL_SHORT_TTL   HOUR
#define LONGEST_SHORT_TTL DAY
#define MOST_DATABASES    1000
#define USE_PRECISION     MINUTE

/* What both kinds of request for a token may ask. */
struct terms {
    const char *type;
    json_t *ttl;
    json_t *databases;
    json_t *limits;
};

json_t *tokens_show(const json_t *row)
{
    bool read_scaling = field_flag(row, "read_scaling");
    return json_pack(
        "{s:s, s:s, s:s*, s:o, s:o*, s:o*, s:b, s:s, s:o*, s:o*}", "id", field_text(row, "id"),
        "name", field_text(row, "name"), "description", field_text(row, "description"),
        "created_ts", show_time(row, "created_at"), "expire_at",
        field_is_set(row, "expires_at") ? show_time(row, "expires_at") : NULL, "last_used_ts",
        field_is_set(row, "last_used_at") ? show_time(row, "last_used_at") : NULL, "read_only",
        read_scaling, "token_type", read_scaling ? "read_scaling" : "read_write", "databases",
        parse_column(row, "databases"), "limits", parse_column(row, "limits"));
}

json_t *tokens_insert(struct catalog *catalog, const struct new_token *token)
{
    struct id id = id_new();
    struct secret secret = secret_new();
    json_t *shown = tokens_show(catalog_row(
        catalog,
        "INSERT INTO tokens (id, account_id, parent_id, name, description, hash, read_scaling,"
        "  is_login, databases, limits, created_at, expires_at) "
        "VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) RETURNING *",
        "iiisssbbjjIN", &id, &token->account_id, &token->parent_id, token->name, token->description,
        secret_hash(secret.text).text, token->read_scaling, token->is_login, token->databases,
        token->limits, clock_wall(), token->expires_at));
    json_object_set_new(shown, "token", json_string(secret.text));
    return shown;
}

static bool read_type(const char *type, struct new_token *token, struct error *err)
{
    token->read_scaling = text_equal(type, "read_scaling");
    return token->read_scaling || text_equal(type, "read_write") ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "token_type must be \"read_write\" or \"read_scaling\"");
}

static bool read_databases(json_t *names, struct new_token *token, struct error *err)
{
    if (!names || json_is_null(names))
        return true;
    if (json_array_size(names) < 1 || json_array_size(names) > MOST_DATABASES)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "databases must be an array of 1 to %d names", MOST_DATABASES);
    size_t i;
    const json_t *name;
    json_array_foreach (names, i, name) {
        if (!json_is_string(name))
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "databases must be strings");
        if (!check_name("database", json_string_value(name), err))
            return false;
    }
    token->databases = names;
    return true;
}

static bool read_limits(json_t *limits, struct new_token *token, struct error *err)
{
    if (!limits || json_is_null(limits))
        return true;
    if (!json_is_object(limits))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "limits must be an object");
    const char *key;
    const json_t *value;
    json_object_foreach (limits, key, value) {
        if (!text_equal(key, "statement_timeout_ms") && !text_equal(key, "max_rows") &&
            !text_equal(key, "cpu_seconds_per_hour")) {
            error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "unknown limit \"%s\"", key);
            return error_hint(err, "The limits are statement_timeout_ms, max_rows and "
                                   "cpu_seconds_per_hour.");
        }
        if (json_integer_value(value) < 1 || json_integer_value(value) > INT32_MAX)
            return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                             "%s must be a whole number from 1 to %d", key, INT32_MAX);
        token->limits = limits;
    }
    return true;
}

static bool read_terms(const struct terms *terms, int64_t longest_ttl, struct new_token *token,
                       struct error *err)
{
    return read_type(terms->type, token, err) &&
           read_ttl(terms->ttl, longest_ttl, &token->expires_at, err) &&
           read_databases(terms->databases, token, err) && read_limits(terms->limits, token, err);
}

/* Either may be 0, for never. */
static int64_t sooner(int64_t one, int64_t other)
{
    return one && other ? MIN(one, other) : MAX(one, other);
}

int64_t tokens_horizon(const struct call *call)
{
    return field_flag(call->token, "is_login") ? 0 : field_integer(call->token, "expires_at");
}

bool tokens_create(struct call *call, struct error *err)
{
    struct new_token token = {0};
    struct terms terms = {.type = "read_write"};
    const char *username;
    if (!call_unpack(call, err, "{s:s, s:s, s?s, s?s, s?o, s?o, s?o !}", "username", &username,
                     "name", &token.name, "description", &token.description, "token_type",
                     &terms.type, "ttl", &terms.ttl, "databases", &terms.databases, "limits",
                     &terms.limits) ||
        !check_name("token", token.name, err) ||
        !check_remark("description", token.description, err) ||
        !read_terms(&terms, LONGEST_TTL, &token, err))
        return false;
    token.expires_at = sooner(token.expires_at, tokens_horizon(call));

    catalog_begin(call->catalog);
    const json_t *account = accounts_find_managed(call, username, err);
    if (!account)
        return false;
    if (!call_is_by(call, account) && !field_flag(account, "is_service_account"))
        return deny(err, "nobody can create a token for another person");
    token.account_id = field_id(account, "id");
    call->result = tokens_insert(call->catalog, &token);
    return catalog_commit(call->catalog, err);
}

bool tokens_create_short_lived(struct call *call, struct error *err)
{
    struct new_token token = {call->scope->account_id, field_id(call->token, "id"), "short-lived",
                              .expires_at = clock_wall() + USUAL_SHORT_TTL};
    struct terms terms = {.type = "read_scaling"};
    if (!call_unpack(call, err, "{s?s, s?o, s?o, s?o !}", "token_type", &terms.type, "ttl",
                     &terms.ttl, "databases", &terms.databases, "limits", &terms.limits) ||
        !read_terms(&terms, LONGEST_SHORT_TTL, &token, err))
        return false;
    token.expires_at = sooner(token.expires_at, field_integer(call->token, "expires_at"));

    catalog_begin(call->catalog);
    if (!catalog_row(call->catalog, "SELECT 1 FROM tokens WHERE id = $1", "i", &token.parent_id))
        return error_set(err, SQLSTATE_INVALID_PASSWORD, "the token has been deleted");
    json_auto_t *minted = tokens_insert(call->catalog, &token);

    /* MotherDuck gives this one time in milliseconds. */
    call->result =
        json_pack("{s:s, s:s, s:s#+}", "id", field_text(minted, "id"), "token",
                  field_text(minted, "token"), "expire_at", clock_format(token.expires_at).text,
                  (int)strlen("2027-01-02T07:04:13.250"), "Z");
    return catalog_commit(call->catalog, err);
}

bool tokens_list(struct call *call, struct error *err)
{
    const json_t *account =
        accounts_find_managed(call, field_text_or(call->arguments, "username", ""), err);
    if (!account || !audit_catch_up(call->warehouse, err))
        return false;
    json_t *rows = catalog_rows(call->catalog,
                                "SELECT * FROM tokens WHERE account_id = $1 AND parent_id IS NULL "
                                "AND is_login = 0 ORDER BY created_at",
                                "s", field_text(account, "id"));
    call->result = json_pack("{s:o}", "tokens", show_rows(rows, tokens_show));
    return true;
}

bool tokens_revoke(struct call *call, const struct id *id, struct error *err)
{
    catalog_begin(call->catalog); /* so that a review can wait for its outcome */
    catalog_run(call->catalog, "DELETE FROM tokens WHERE id = $1", "i", id);
    if (!catalog_commit(call->catalog, err))
        return false;
    struct error why;
    error_set(&why, SQLSTATE_INVALID_PASSWORD,
              "terminating connection because its token was deleted");
    flocks_evict(call->warehouse->flocks, id, &why);
    return true;
}

bool tokens_delete(struct call *call, struct error *err)
{
    const char *username, *id_text;
    if (!call_unpack(call, err, "{s:s, s:s !}", "username", &username, "id", &id_text))
        return false;
    const json_t *account = accounts_find_managed(call, username, err);
    if (!account)
        return false;
    struct id id = id_parse(id_text);
    if (!catalog_row(call->catalog, "SELECT 1 FROM tokens WHERE id = $1 AND account_id = $2", "is",
                     &id, field_text(account, "id")))
        return error_set(err, SQLSTATE_UNDEFINED_OBJECT, "user \"%s\" has no token with that id",
                         username);
    return tokens_revoke(call, &id, err);
}

/* The others stay listed, so that their owner can see why a client stopped working. */
void tokens_expire(struct warehouse *warehouse)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    catalog_run(catalog,
                "DELETE FROM tokens WHERE expires_at <= $1 "
                "AND (is_login = 1 OR parent_id IS NOT NULL)",
                "I", clock_wall() - HOUR);
    catalog_return(catalog);
}

static bool refuse_login(struct error *err, const char *reason)
{
    return error_set(err, SQLSTATE_INVALID_PASSWORD, "authentication failed: %s", reason);
}

bool tokens_check_standing(const json_t *account, const json_t *token, struct error *err)
{
    if (!account || field_is_set(account, "deleted_at"))
        return refuse_login(err, "unknown token");
    if (field_is_set(token, "expires_at") && field_integer(token, "expires_at") <= clock_wall())
        return refuse_login(err, "the token expired");
    return !field_is_set(account, "suspended_at") || refuse_login(err, "the account is suspended");
}

bool tokens_identify(struct warehouse *warehouse, const char *token, const struct peer *peer,
                     struct principal *who, struct error *err)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    const json_t *row = catalog_row(
        catalog,
        "SELECT tokens.id, account_id, parent_id, read_scaling, databases, limits, expires_at,"
        "  last_used_at, accounts.name, organization_id, suspended_at "
        "FROM tokens JOIN accounts ON accounts.id = account_id WHERE hash = $1",
        "s", secret_hash(token).text);
    *who = (struct principal){
        .scope.account_id = field_id(row, "account_id"),
        .scope.read_scaling = field_flag(row, "read_scaling"),
        .scope.databases = parse_column(row, "databases"),
        .token_id = field_id(row, "id"),
        .parent_token_id = field_id(row, "parent_id"),
        .expires_at = field_integer(row, "expires_at"),
        .limits = parse_column(row, "limits"),
        .peer = *peer,
    };
    principal_name(who, row);

    bool ok = catalog_ok(catalog, err) && tokens_check_standing(row, row, err);
    if (ok && clock_wall() - field_integer(row, "last_used_at") >= USE_PRECISION)
        audit_token_used(warehouse->audit, &who->token_id);
    catalog_return(catalog);
    return ok;
}

bool warehouse_authenticate(struct warehouse *warehouse, const char *token, const struct peer *peer,
                            struct principal *who, struct error *err)
{
    if (tokens_identify(warehouse, token, peer, who, err))
        return true;
    audit_login(warehouse->audit, who, NULL, err);
    return false;
}

void principal_clear(struct principal *who)
{
    json_decref(who->scope.databases);
    json_decref(who->limits);
    *who = (struct principal){0};
}
