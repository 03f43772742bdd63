#include "duckling/control.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/thread.h"
#include "duckling/setup.h"
#include "engine/engine.h"
#include "ipc/channel.h"
#include "meter/meter.h"
#include "meter/turns.h"
#include "pg/message.h"
#include "session/session.h"
#include "shim/shim.h"
#include "workspace/results.h"
#include "workspace/workspace.h"

#define SPARE_PATIENCE_MS 20

static struct channel *gateway;

static _Noreturn void give_up(const char *reason)
{
    fprintf(stderr, "exiting: %s\n", reason);
    _exit(EXIT_FAILURE);
}

static bool hatch(struct message *request, struct error *err)
{
    static struct tenant tenant;
    tenant = (struct tenant){
        .account = text_copy(field_text(request->body, "account")),
        .duckling = text_copy(field_text(request->body, "name")),
        .read_only = field_flag(request->body, "read_only"),
        .saas_mode = field_flag(request->body, "saas_mode"),
    };
    workspace_start(gateway, &tenant);
    turns_start(gateway, request->body);
    if (!setup_duckling(request->body, err))
        give_up(err->message);
    return true;
}

struct arrival {
    struct guest *guest;
    int fd;
    json_t *options;
};

/* `fatal` is for a client whose session never began. */
static void depart(struct arrival *arrival, const struct error *fatal)
{
    if (fatal) {
        struct buffer out = {0};
        pg_add_report(&out, PG_FATAL, fatal);
        bool sent UNUSED = file_write_all(arrival->fd, out.data, out.length);
        buffer_free(&out);
    }
    if (engine_has_failed())
        give_up("a fatal error has disabled DuckDB");
    guest_depart(arrival->guest);
    json_decref(arrival->options);
    free(arrival);
}

static void *serve_session(void *argument)
{
    struct arrival *arrival = argument;
    struct error err;
    bool ok = guest_connect(arrival->guest, field_text_or(arrival->options, "database", ""), &err);
    if (ok)
        session_serve(arrival->fd, arrival->guest, arrival->options);
    depart(arrival, ok ? NULL : &err);
    return NULL;
}

static bool open_session(struct message *request, struct error *err)
{
    struct arrival *arrival = memory_new(1, sizeof *arrival);
    arrival->guest = guest_arrive((int32_t)field_integer(request->body, "process_id"), request->fd);
    arrival->fd = request->fd;
    arrival->options = json_incref(request->body);
    request->fd = -1;
    if (!thread_start(serve_session, arrival, err))
        depart(arrival, err);
    return true;
}

static const struct error user_request = {SQLSTATE_QUERY_CANCELED,
                                          .message = "canceling statement due to user request"};

static bool cancel_session(struct message *request, struct error *err UNUSED)
{
    workspace_cancel((int32_t)field_integer(request->body, "process_id"), &user_request);
    return true;
}

static bool cancel_statement(struct message *request, struct error *err UNUSED)
{
    struct id connection_id = field_id(request->body, "connection_id");
    meters_cancel(&connection_id, field_integer(request->body, "number"), &user_request);
    return true;
}

static bool turn(struct message *request, struct error *err UNUSED)
{
    turns_obey(request->body);
    return true;
}

static bool shrink(struct message *request UNUSED, struct error *err UNUSED)
{
    turns_shrink();
    return true;
}

static bool end_sessions(struct message *request, struct error *err UNUSED)
{
    size_t i;
    const json_t *process_id;
    json_array_foreach (json_object_get(request->body, "process_ids"), i, process_id)
        workspace_end_session((int32_t)json_integer_value(process_id));
    return true;
}

static bool sources_changed(struct message *request UNUSED, struct error *err UNUSED)
{
    workspace_note_new_sources();
    return true;
}

static bool result_filed(struct message *request UNUSED, struct error *err UNUSED)
{
    results_note_filing();
    return true;
}

static bool revoke_sources(struct message *request UNUSED, struct error *err)
{
    return workspace_list_sources(err);
}

static bool recall(struct message *request, struct error *err)
{
    return workspace_recall(field_integer(request->body, "hold"),
                            field_integer(request->body, "patience"), err);
}

static bool tidy(struct message *request, struct error *err)
{
    struct id source = field_id(request->body, "source");
    const char *when = field_text(request->body, "when");
    enum tidying zeal = text_equal(when, "changed") ? TIDY_IF_CHANGED : TIDY_IF_DUE;
    return workspace_tidy(&source, text_equal(when, "always") ? TIDY_ALWAYS : zeal,
                          field_integer(request->body, "patience"), err);
}

static bool move_on(struct message *request, struct error *err UNUSED)
{
    struct id source = field_id(request->body, "source");
    workspace_move_on(&source);
    return true;
}

static bool filter(struct message *request, struct error *err)
{
    bool ok = workspace_filter(request, err);
    if (engine_has_failed())
        give_up("a fatal error has disabled DuckDB");
    return ok;
}

static bool lend(struct message *request, struct error *err UNUSED)
{
    shim_lend(request->fd, field_flag(request->body, "is_wal"));
    request->fd = -1;
    return true;
}

static bool export_database(struct message *request, struct error *err)
{
    return workspace_export(request, err);
}

static bool import_database(struct message *request, struct error *err)
{
    return workspace_import(request, err);
}

static bool stop(struct message *request UNUSED, struct error *err UNUSED)
{
    workspace_stop();
    meters_report();
    return true;
}

static const struct verb {
    const char *name;
    bool (*obey)(struct message *request, struct error *err);
    bool may_wait; /* so it gets a thread of its own */
} verbs[] = {
    {"hatch", hatch, false},
    {"open_session", open_session, false},
    {"cancel_session", cancel_session, false},
    {"cancel_statement", cancel_statement, false},
    {"turn", turn, false},
    {"shrink", shrink, true},
    {"end_sessions", end_sessions, false},
    {"sources_changed", sources_changed, false},
    {"result_filed", result_filed, false},
    {"revoke", revoke_sources, true},
    {"recall", recall, true},
    {"tidy", tidy, true},
    {"move_on", move_on, true},
    {"filter", filter, true},
    {"lend", lend, false},
    {"export", export_database, true},
    {"import", import_database, true},
    {"stop", stop, true},
};

struct order {
    const struct verb *verb;
    struct frame request;
};

static void *obey(void *argument)
{
    struct order *order = argument;
    struct error err;
    bool ok = order->verb->obey(&order->request.message, &err);
    channel_answer(gateway, &order->request, MESSAGE_EMPTY, ok ? NULL : &err);
    free(order);
    return NULL;
}

static void on_request(void *context UNUSED, struct frame *request)
{
    struct order *order = memory_new(1, sizeof *order);
    order->request = *request;
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (text_equal(verbs[i].name, request->verb))
            order->verb = &verbs[i];
    }
    struct error err;
    if (!order->verb)
        give_up("the gateway is of another version");
    if (!order->verb->may_wait)
        obey(order);
    else if (!thread_start(obey, order, &err))
        give_up(err.message);
}

static void on_closed(void *context UNUSED)
{
    _exit(EXIT_SUCCESS);
}

/* A spare that is not wanted at once has time to warm up. */
static bool await_calling(int control_fd, struct error *err)
{
    struct pollfd calling = {.fd = control_fd, .events = POLLIN};
    return poll(&calling, 1, SPARE_PATIENCE_MS) != 0 || setup_warm_up(err);
}

void control_serve(int control_fd, struct error *err)
{
    static const struct channel_handler handler = {on_request, on_closed,
                                                   .accepts_descriptors = true};
    gateway = channel_new(control_fd);
    if (meters_start(gateway, err) && await_calling(control_fd, err) &&
        channel_start(gateway, &handler, NULL, err))
        workspace_watch();
}
