#include "warehouse/errands.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "heads/hold.h"
#include "store/snapshot_json.h"
#include "warehouse/sources.h"

struct errands {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    TAILQ_HEAD(, errand) queue;
};

struct errands *errands_new(void)
{
    struct errands *errands = memory_new(1, sizeof *errands);
    pthread_mutex_init(&errands->mutex, NULL);
    pthread_cond_init(&errands->changed, NULL);
    TAILQ_INIT(&errands->queue);
    return errands;
}

void errands_free(struct errands *errands)
{
    free(errands);
}

static void stop(struct errand *errand, const char *sqlstate, const char *reason)
{
    errand->sqlstate = sqlstate;
    errand->reason = reason;
    if (errand->duckling)
        duckling_kill(errand->duckling);
}

static void check_rights(struct errand *errand)
{
    const struct principal *who = errand->call->who;
    struct catalog *catalog = catalog_borrow(errand->call->warehouse->catalogs);
    struct error ignored;
    bool allowed =
        catalog_row(catalog, "SELECT 1 FROM tokens WHERE id = $1", "i", &who->token_id) &&
        (!id_is_set(&errand->source_id) ||
         sources_find_id(catalog, &who->scope, &errand->source_id, &ignored));
    if (!catalog_ok(catalog, &ignored))
        stop(errand, SQLSTATE_CONNECTION_FAILURE, "could not read the catalog to check the token");
    else if (!allowed)
        stop(errand, SQLSTATE_INSUFFICIENT_PRIVILEGE, "the token or the database was revoked");
    catalog_return(catalog);
}

static void watch(struct errand *errand)
{
    struct pollfd client = {errand->call->who->socket, POLLRDHUP, 0};
    struct stat file;
    if (client.fd > 0 && poll(&client, 1, 0) > 0)
        stop(errand, SQLSTATE_CONNECTION_FAILURE, "connection to client lost");
    else if (errand->deadline && clock_steady() >= errand->deadline)
        stop(errand, SQLSTATE_QUERY_CANCELED, "it took longer than the token's statement timeout");
    else if (errand->room && fstat(errand->file_fd, &file) == 0 && file.st_size > errand->room)
        stop(errand, SQLSTATE_CONFIGURED_LIMIT, "the file outgrew the room that it had");
    else
        check_rights(errand);
}

void errands_watch(struct warehouse *warehouse)
{
    struct errands *errands = warehouse->errands;
    pthread_mutex_lock(&errands->mutex);
    struct errand *errand;
    TAILQ_FOREACH (errand, &errands->queue, link)
        watch(errand);
    pthread_cond_broadcast(&errands->changed);
    pthread_mutex_unlock(&errands->mutex);
}

static bool is_first_of_account(const struct errands *errands, const struct errand *errand)
{
    const struct errand *first = TAILQ_FIRST(&errands->queue);
    while (!id_equal(&first->call->scope->account_id, &errand->call->scope->account_id))
        first = TAILQ_NEXT(first, link);
    return first == errand;
}

static bool goes_on(const struct errand *errand, struct error *err)
{
    return !errand->sqlstate || error_set(err, errand->sqlstate, "%s", errand->reason);
}

bool errand_begin(struct errand *errand, struct error *err)
{
    struct errands *errands = errand->call->warehouse->errands;
    int64_t timeout = field_integer(errand->call->who->limits, "statement_timeout_ms");
    pthread_mutex_lock(&errands->mutex);
    errand->deadline = timeout ? clock_steady() + timeout * MILLISECOND : 0;
    TAILQ_INSERT_TAIL(&errands->queue, errand, link);
    while (!errand->sqlstate && !is_first_of_account(errands, errand))
        pthread_cond_wait(&errands->changed, &errands->mutex);
    bool ok = goes_on(errand, err);
    pthread_mutex_unlock(&errands->mutex);
    return ok;
}

void errand_end(struct errand *errand)
{
    struct errands *errands = errand->call->warehouse->errands;
    pthread_mutex_lock(&errands->mutex);
    TAILQ_REMOVE(&errands->queue, errand, link);
    pthread_cond_broadcast(&errands->changed);
    pthread_mutex_unlock(&errands->mutex);
}

static void lend(struct duckling *duckling, int fd, bool is_wal)
{
    struct message message = message_pack("{s:b}", "is_wal", is_wal);
    message.fd = dup(fd);
    duckling_notify(duckling, "lend", message);
}

static bool send_order(const struct errand *errand, struct duckling *duckling, const char *verb,
                       json_t *order, struct error *err)
{
    struct call *call = errand->call;
    struct holds *holds = call->warehouse->holds;
    struct hold *hold =
        id_is_set(&errand->draft_id)
            ? hold_begin_draft(holds, duckling, &errand->draft_id, &errand->database_id)
            : hold_begin(holds, duckling, &(struct id){0}, &errand->database_id);
    struct message message = message_pack("O", order);
    if (!hold_hand_over(hold, call->catalog, &errand->snapshot, &message, err)) {
        hold_close(hold, call->catalog);
        message_clear(&message);
        return false;
    }

    lend(duckling, errand->file_fd, false);
    if (errand->wal_fd >= 0)
        lend(duckling, errand->wal_fd, true);
    return duckling_call(duckling, verb, message, 0, NULL, err);
}

/* Has `duckling`, which may be NULL, stopped along with the errand. */
static bool assign(struct errand *errand, struct duckling *duckling, int64_t room,
                   struct error *err)
{
    struct errands *errands = errand->call->warehouse->errands;
    pthread_mutex_lock(&errands->mutex);
    watch(errand);
    errand->duckling = duckling;
    errand->room = room;
    bool ok = goes_on(errand, err);
    pthread_mutex_unlock(&errands->mutex);
    return ok;
}

bool errand_run(struct errand *errand, const char *verb, json_t *order, int64_t room,
                struct error *err)
{
    const struct call *call = errand->call;
    json_auto_t *fields = order;
    json_auto_t *no_database = json_pack("[s]", id_new().text);
    struct seat_request request = {
        .scope = {.account_id = call->scope->account_id,
                  .read_scaling = call->scope->read_scaling,
                  .saas_mode = true,
                  .databases = no_database},
        .account = field_text(call->account, "name"),
    };
    struct seat *seat = seat_take(call->warehouse->flocks, &request, err);
    if (!seat)
        return false;
    struct duckling *duckling = seat_duckling(seat);
    bool ok =
        assign(errand, duckling, room, err) && send_order(errand, duckling, verb, fields, err);
    duckling_kill(duckling);
    ok = assign(errand, NULL, 0, err) && ok;
    seat_leave(seat);
    return ok;
}
