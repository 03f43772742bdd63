/* From a token and connection keys to a session on a duckling, on this node or another. */
#include "warehouse/connect.h"

#include <string.h>
#include <unistd.h>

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

#define LEASES_TO_SIT 3
#define FIRST_PAUSE   (2 * MILLISECOND)
#define LONGEST_PAUSE (200 * MILLISECOND)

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

/* A knock that is being answered. */
struct caller {
    struct warehouse *warehouse;
    const struct knock *knock;
    struct principal who;
    json_t *only; /* the one database that it attaches, or NULL */
    struct seat_request request;
    bool is_audited; /* by the other node */
};

static bool identify(struct caller *caller, struct error *err)
{
    struct warehouse *warehouse = caller->warehouse;
    const struct knock *knock = caller->knock;
    struct principal *who = &caller->who;
    if (!tokens_identify(warehouse, knock->token, &knock->peer, who, err))
        return false;
    caller->request =
        (struct seat_request){who->scope,           who->name,
                              who->token_id,        who->expires_at,
                              .hint_ttl = HINT_TTL, .parent_token_id = who->parent_token_id};
    return read_routing(knock->settings, &caller->request, err) &&
           apply_attach_mode(warehouse, knock->database, knock->settings, &caller->request.scope,
                             &caller->only, err);
}

/* Deleting a token evicts its seats, on the nodes that are serving. If that came just before this
 * seat was taken, or before this node joined, it shows now. */
static int begin_session(struct caller *caller, struct seat *seat, struct error *err)
{
    struct warehouse *warehouse = caller->warehouse;
    const struct knock *knock = caller->knock;
    struct principal who = {0};
    int fd = -1;
    if (!seat_is_served(seat)) {
        error_set(err, SQLSTATE_CANNOT_CONNECT_NOW, "the node was cut off from its cluster");
    } else if (tokens_identify(warehouse, knock->token, &knock->peer, &who, err)) {
        json_auto_t *options = session_options(warehouse->config, &who, caller->request.hint,
                                               knock->database, knock->settings);
        fd = seat_connect(seat, options, err);
    }
    principal_clear(&who);
    return fd;
}

static bool sit_here(struct caller *caller, const struct berth *berth, struct arrival *arrival,
                     struct error *err)
{
    struct seat_request request = caller->request;
    request.berth = berth;
    struct seat *seat = check_cpu_limit(caller->warehouse, &caller->who, err)
                            ? seat_take(caller->warehouse->flocks, &request, err)
                            : NULL;
    if (seat && (arrival->fd = begin_session(caller, seat, err)) >= 0)
        arrival->seat = seat;
    else
        seat_leave(seat);
    return arrival->seat != NULL;
}

/* Whether the failure is that of a node or a place, rather than the answer to the knock. */
static bool is_passing(const struct error *err)
{
    return error_is(err, SQLSTATE_CANNOT_CONNECT_NOW) ||
           error_is(err, SQLSTATE_CONNECTION_FAILURE) || error_is(err, SQLSTATE_CRASH_SHUTDOWN);
}

static bool sit_elsewhere(struct caller *caller, const struct berth *berth, struct arrival *arrival,
                          struct error *err)
{
    const struct knock *knock = caller->knock;
    struct message request = message_pack(
        "{s:s, s:s, s:s, s:O, s:b, s:I, s:b}", "token", knock->token, "peer", knock->peer.text,
        "database", knock->database, "settings", knock->settings, "is_for_calls",
        knock->is_for_calls, "slot", (json_int_t)berth->slot, "is_expected", berth->is_expected);
    struct message reply = MESSAGE_EMPTY;
    bool ok =
        cluster_dial(caller->warehouse->cluster, &berth->node, "session", request, &reply, err);
    caller->is_audited = ok || !is_passing(err);
    if (ok) {
        arrival->seat =
            seat_elsewhere(caller->warehouse->flocks, field_text_or(reply.body, "node", ""));
        arrival->fd = reply.fd;
    }
    json_decref(reply.body);
    return ok;
}

static bool try_to_sit(struct caller *caller, struct arrival *arrival, struct error *err)
{
    struct berth berth;
    if (!flocks_locate(caller->warehouse->flocks, &caller->request, &berth, err))
        return false;
    struct id self = cluster_self(caller->warehouse->cluster);
    return id_equal(&berth.node, &self) ? sit_here(caller, &berth, arrival, err)
                                        : sit_elsewhere(caller, &berth, arrival, err);
}

/* A host that does not answer soon loses its row, and its places with it. */
static bool sit_anywhere(struct caller *caller, struct arrival *arrival, struct error *err)
{
    struct warehouse *warehouse = caller->warehouse;
    int64_t deadline = clock_steady() + LEASES_TO_SIT * warehouse->config->node_timeout;
    for (int64_t pause = FIRST_PAUSE; !try_to_sit(caller, arrival, err);
         pause = MIN(2 * pause, LONGEST_PAUSE)) {
        if (!is_passing(err) || clock_steady() >= deadline || !warehouse_is_serving(warehouse, err))
            return false;
        usleep((useconds_t)pause);
    }
    return true;
}

static void finish(struct caller *caller, const struct error *failure)
{
    if (!caller->is_audited)
        audit_login(caller->warehouse->audit, &caller->who, caller->knock->database, failure);
    principal_clear(&caller->who);
    json_decref(caller->only);
}

bool warehouse_connect(struct warehouse *warehouse, const struct knock *knock,
                       struct arrival *arrival, struct error *err)
{
    struct caller caller = {.warehouse = warehouse, .knock = knock};
    *arrival = (struct arrival){.fd = -1, .is_for_calls = knock->is_for_calls};
    bool ok =
        identify(&caller, err) && (warehouse->cluster ? sit_anywhere(&caller, arrival, err)
                                                      : sit_here(&caller, NULL, arrival, err));
    finish(&caller, ok ? NULL : err);
    return ok;
}

/* Takes only the client's address and the slot on trust. What the other node will try again is left
 * for it to audit. */
bool warehouse_host(struct warehouse *warehouse, struct visit *visit, struct arrival *arrival,
                    struct error *err)
{
    const json_t *body = visit->request->body;
    struct knock knock = {.token = field_text_or(body, "token", ""),
                          .database = field_text_or(body, "database", ""),
                          .settings = json_object_get(body, "settings"),
                          .is_for_calls = field_flag(body, "is_for_calls")};
    text_write(knock.peer.text, sizeof knock.peer.text, "%s", field_text_or(body, "peer", ""));
    struct berth berth = {.slot = (size_t)field_integer(body, "slot") % FLOCK_MOST_SLOTS,
                          .is_expected = field_flag(body, "is_expected")};

    struct caller caller = {.warehouse = warehouse, .knock = &knock};
    *arrival = (struct arrival){.fd = -1, .is_for_calls = knock.is_for_calls};
    bool ok = identify(&caller, err) && sit_here(&caller, &berth, arrival, err);
    caller.is_audited = !ok && is_passing(err);
    finish(&caller, ok ? NULL : err);
    visit->reply.body = json_pack("{s:s}", "node", cluster_name(warehouse->cluster));
    return ok;
}

static bool receive_guest(void *context, struct visit *visit, struct error *err)
{
    struct warehouse *warehouse = context;
    cluster_server *welcome = warehouse->welcome;
    return welcome ? welcome(warehouse->welcome_context, visit, err)
                   : error_set(err, SQLSTATE_CANNOT_CONNECT_NOW, "the server is starting");
}

void connect_serve(struct warehouse *warehouse)
{
    cluster_serve(warehouse->cluster, "session", receive_guest, warehouse);
}

void warehouse_send_guests_to(struct warehouse *warehouse, cluster_server *welcome, void *context)
{
    warehouse->welcome_context = context;
    warehouse->welcome = welcome;
}
