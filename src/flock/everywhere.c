/* What concerns the ducklings of every node. Each such thing is an order, which is carried out in
 * the same way whether it was given here or came from another node. */
#include "base/error.h"
#include "base/field.h"
#include "base/log.h"
#include "cluster/cluster.h"
#include "flock/internal.h"

static bool evict(void *flocks, struct visit *visit, struct error *err UNUSED)
{
    struct id id = field_id(visit->request->body, "id");
    struct error why;
    message_to_error(&(struct message){.body = json_object_get(visit->request->body, "why")}, &why);
    seats_evict(flocks, &id, &why);
    return true;
}

static bool kill_account(void *flocks, struct visit *visit, struct error *err UNUSED)
{
    struct id account_id = field_id(visit->request->body, "account_id");
    flocks_kill_here(flocks, &account_id);
    return true;
}

static bool notify(void *flocks, struct visit *visit, struct error *err UNUSED)
{
    const json_t *order = visit->request->body;
    size_t i;
    const json_t *account;
    json_array_foreach (json_object_get(order, "accounts"), i, account) {
        struct id account_id = field_id(account, "account_id");
        flocks_notify_here(flocks, &account_id, field_text_or(order, "verb", ""));
    }
    return true;
}

static bool shut_down(void *flocks, struct visit *visit, struct error *err UNUSED)
{
    const json_t *order = visit->request->body;
    flocks_shut_down_here(flocks, field_text_or(order, "scope", ""), field_flag(order, "now"));
    return true;
}

static bool survey(void *flocks, struct visit *visit, struct error *err UNUSED)
{
    visit->reply.body = flocks_survey_here(flocks);
    return true;
}

static bool review_places(void *context, struct visit *visit UNUSED, struct error *err UNUSED)
{
    struct flocks *flocks = context;
    flocks->review_at = 0;
    return true;
}

static bool find_account(void *flocks, struct visit *visit, struct error *err UNUSED)
{
    int32_t number = (int32_t)field_integer(visit->request->body, "number");
    visit->reply = message_pack("{s:s}", "account_id", seats_account_of(flocks, number).text);
    return true;
}

static bool cancel(void *flocks, struct visit *visit, struct error *err UNUSED)
{
    const json_t *order = visit->request->body;
    uint32_t secret = (uint32_t)field_integer(order, "secret");
    seats_cancel(flocks, (int32_t)field_integer(order, "number"),
                 field_is_set(order, "secret") ? &secret : NULL);
    return true;
}

enum order_kind {
    EVICT,
    KILL,
    NOTIFY,
    SHUT_DOWN,
    SURVEY,
    REVIEW,
    FIND_ACCOUNT,
    CANCEL
};

static const struct {
    const char *verb;
    cluster_server *obey;
} orders[] = {
    [EVICT] = {"evict", evict},
    [KILL] = {"kill_ducklings", kill_account},
    [NOTIFY] = {"notify_ducklings", notify},
    [SHUT_DOWN] = {"shut_down", shut_down},
    [SURVEY] = {"survey", survey},
    [REVIEW] = {"review_places", review_places},
    [FIND_ACCOUNT] = {"find_account", find_account},
    [CANCEL] = {"cancel_session", cancel},
};

void flocks_take_orders(struct flocks *flocks)
{
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        cluster_serve(flocks->cluster, orders[i].verb, orders[i].obey, flocks);
}

/* Takes `fields`, and returns the answers by node. It fails only on a node that is leaving, where
 * no client is left to be told. */
static json_t *order_all(struct flocks *flocks, enum order_kind kind, json_t *fields)
{
    json_auto_t *order = fields;
    struct error err;
    json_t *answers = cluster_run_everywhere(flocks->cluster, orders[kind].verb, orders[kind].obey,
                                             flocks, order, &err);
    if (!answers)
        log_error("could not ask the other nodes", &err, "{s:s}", "order", orders[kind].verb);
    return answers;
}

/* Takes `fields`, whose `number` says which node is asked. NULL if that has gone. */
static json_t *order_host(struct flocks *flocks, enum order_kind kind, json_t *fields)
{
    json_auto_t *order = fields;
    struct visit visit = {.request = &(struct message){.body = order}, .reply = MESSAGE_EMPTY};
    struct error ignored;
    int host = (int)(field_integer(order, "number") >> SEAT_NUMBER_BITS);
    if (host == cluster_number(flocks->cluster))
        return orders[kind].obey(flocks, &visit, &ignored) ? visit.reply.body : NULL;
    struct id node = cluster_find(flocks->cluster, host);
    bool ok = id_is_set(&node) &&
              cluster_call(flocks->cluster, &node, orders[kind].verb, message_pack("O", order),
                           CLUSTER_WHILE_SERVING, &visit.reply, &ignored);
    return ok ? visit.reply.body : NULL;
}

void flocks_request_review(struct flocks *flocks)
{
    flocks->review_at = 0;
    cluster_tell_all(flocks->cluster, orders[REVIEW].verb, NULL);
}

void flocks_evict(struct flocks *flocks, const struct id *id, const struct error *why)
{
    json_decref(order_all(
        flocks, EVICT, json_pack("{s:s, s:o}", "id", id->text, "why", message_of_error(why).body)));
}

void flocks_kill(struct flocks *flocks, const struct id *account_id)
{
    json_decref(order_all(flocks, KILL, json_pack("{s:s}", "account_id", account_id->text)));
}

void flocks_notify(struct flocks *flocks, const json_t *accounts, const char *verb)
{
    if (json_array_size(accounts) > 0)
        json_decref(
            order_all(flocks, NOTIFY, json_pack("{s:O, s:s}", "accounts", accounts, "verb", verb)));
}

void flocks_shut_down(struct flocks *flocks, const struct scope *scope, bool now)
{
    char *key = scope_key(scope);
    json_decref(order_all(flocks, SHUT_DOWN, json_pack("{s:s, s:b}", "scope", key, "now", now)));
    free(key);
}

json_t *flocks_survey(struct flocks *flocks)
{
    json_auto_t *answers = order_all(flocks, SURVEY, json_object());
    json_t *by_account = json_object();
    const char *node, *account_id;
    json_t *answer, *ducklings;
    json_object_foreach (answers, node, answer) {
        json_object_foreach (answer, account_id, ducklings) {
            if (json_object_get(by_account, account_id))
                json_array_extend(json_object_get(by_account, account_id), ducklings);
            else
                json_object_set(by_account, account_id, ducklings);
        }
    }
    return by_account;
}

struct id flocks_account_of(struct flocks *flocks, int32_t number)
{
    json_auto_t *answer = order_host(flocks, FIND_ACCOUNT, json_pack("{s:i}", "number", number));
    return field_id(answer, "account_id");
}

void flocks_cancel(struct flocks *flocks, int32_t number, const uint32_t *secret)
{
    json_decref(order_host(flocks, CANCEL,
                           json_pack("{s:i, s:o*}", "number", number, "secret",
                                     secret ? json_integer(*secret) : NULL)));
}
