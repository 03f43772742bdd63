/* From a token and connection keys to a session on a duckling. */
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
#include "config/config.h"
#include "usage/usage.h"
#include "warehouse/audit.h"
#include "warehouse/sources.h"
#include "warehouse/tokens.h"

#define HINT_TTL         (15 * MINUTE)
#define HINT_LONGEST_TTL DAY
#define HINT_MOST_BYTES  1024

/* These choose the duckling. Every other key is the session's to judge. */
static const char *const routing_keys[] = {"session_hint", "session_name", "saas_mode",
                                           "dbinstance_inactivity_ttl", "attach_mode"};

static bool refuse_value(const json_t *settings, const char *key, struct error *err)
{
    return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "invalid value for parameter \"%s\": \"%s\"", key, field_text(settings, key));
}

static bool read_routing(const json_t *settings, struct seat_request *request, struct error *err)
{
    const char *ttl = field_text(settings, "dbinstance_inactivity_ttl");
    if (ttl && !text_to_duration(ttl, SECOND, &request->hint_ttl))
        return refuse_value(settings, "dbinstance_inactivity_ttl", err);
    if (request->hint_ttl > HINT_LONGEST_TTL)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "dbinstance_inactivity_ttl cannot be longer than a day");
    if (ttl && request->scope.read_scaling)
        request->cooldown = &request->hint_ttl;
    if (!text_to_bool(field_text_or(settings, "saas_mode", "false"), &request->scope.saas_mode))
        return refuse_value(settings, "saas_mode", err);

    request->hint = field_text_or(settings, "session_name", field_text(settings, "session_hint"));
    if (request->hint && !*request->hint)
        request->hint = NULL;
    if (request->hint && strlen(request->hint) > HINT_MOST_BYTES)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "session_hint cannot be longer than %d bytes",
                         HINT_MOST_BYTES);
    return true;
}

/* A duckling's sessions all see the same databases, so `single` is a scope of its own. */
static bool apply_attach_mode(struct warehouse *warehouse, const char *database,
                              const json_t *settings, struct scope *scope, json_t **only,
                              struct error *err)
{
    const char *mode = field_text_or(settings, "attach_mode", "workspace");
    if (!text_equal(mode, "single"))
        return text_equal(mode, "workspace") || refuse_value(settings, "attach_mode", err);

    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    const json_t *source = sources_find(catalog, scope, *database ? database : FIRST_DATABASE, err);
    scope->databases = *only = json_pack("[s]", field_text(source, "alias"));
    catalog_return(catalog);
    return *only != NULL;
}

/* In an hour; 0 for none. */
static int64_t cpu_limit_of(const struct principal *who)
{
    return field_integer(who->limits, "cpu_seconds_per_hour") * SECOND;
}

static bool check_cpu_limit(struct warehouse *warehouse, const struct principal *who,
                            struct error *err)
{
    return !cpu_limit_of(who) || usage_check_token(warehouse->usage, &who->scope.account_id,
                                                   &who->token_id, cpu_limit_of(who), err);
}

static json_t *session_options(const struct config *config, const struct principal *who,
                               const char *hint, const char *database, const json_t *settings)
{
    json_t *own_settings = json_copy((json_t *)settings);
    for (size_t i = 0; i < COUNT_OF(routing_keys); i++)
        json_object_del(own_settings, routing_keys[i]);
    json_t *limits = json_pack("{s:I, s:I}", "message_bytes", (json_int_t)config->max_message,
                               "sql_bytes", (json_int_t)config->max_sql);
    json_object_update(limits, who->limits);
    return json_pack("{s:s, s:o, s:o, s:s*, s:s*, s:I}", "database", database, "settings",
                     own_settings, "limits", limits, "session_name", hint, "token_id",
                     cpu_limit_of(who) ? who->token_id.text : NULL, "cpu_limit",
                     (json_int_t)cpu_limit_of(who));
}

struct seat *warehouse_connect(struct warehouse *warehouse, const char *token,
                               const struct peer *peer, const char *database,
                               const json_t *settings, int *fd, struct error *err)
{
    struct seat *seat = NULL;
    json_auto_t *options = NULL;
    json_auto_t *only = NULL;
    struct principal who;
    *fd = -1;
    if (!tokens_identify(warehouse, token, peer, &who, err))
        goto out;

    struct seat_request request = {who.scope,
                                   who.name,
                                   who.token_id,
                                   who.expires_at,
                                   .hint_ttl = HINT_TTL,
                                   .parent_token_id = who.parent_token_id};
    if (!check_cpu_limit(warehouse, &who, err) || !read_routing(settings, &request, err) ||
        !apply_attach_mode(warehouse, database, settings, &request.scope, &only, err) ||
        !(seat = seat_take(warehouse->flocks, &request, err)))
        goto out;

    /* Deleting a token evicts its seats. If that came just before this one was taken, see it now.
     */
    principal_clear(&who);
    if (!tokens_identify(warehouse, token, peer, &who, err))
        goto out;
    options = session_options(warehouse->config, &who, request.hint, database, settings);
    *fd = seat_connect(seat, options, err);
out:
    audit_login(warehouse->audit, &who, database, *fd >= 0 ? NULL : err);
    principal_clear(&who);
    if (*fd >= 0)
        return seat;
    seat_leave(seat);
    return NULL;
}
