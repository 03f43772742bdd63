/* A duckling that has gone wrong, against the real gateway. The test plays the duckling: it knows
 * every id of a victim's, and sends seeded random requests built from those and from its own. It
 * must learn nothing of the victim's, change nothing of the victim's, and harm only itself. */
#include <dirent.h>
#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "config/config.h"
#include "ipc/channel.h"
#include "support/folder.h"
#include "warehouse/call.h"
#include "warehouse/requests.h"
#include "warehouse/uploads.h"

#define ROUNDS 2000

static struct scratch data;
static struct config config;
static struct warehouse *warehouse;
static struct principal victim; /* the operator */
static struct principal rogue;
static char *victim_token;
static json_t *secrets;  /* the victim's ids */
static json_t *known;    /* those, and every id in a reply */
static json_t *snapshot; /* the victim's head */
static struct buffer victim_map;
static struct error err;
static unsigned short seed[3] = {1, 2, 3};

struct puppet {
    pid_t pid; /* what the gateway kills */
    struct duckling *duckling;
    struct channel *channel;
    int64_t last_hold;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool closed;
};

static size_t below(size_t limit)
{
    return (size_t)nrand48(seed) % limit;
}

#define ANY_OF(...)                                                                                \
    ((const char *[]){__VA_ARGS__}[below(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))])

static void obey(void *context, struct frame *request)
{
    channel_answer(((struct puppet *)context)->channel, request, MESSAGE_EMPTY, NULL);
}

static void note_closed(void *context)
{
    struct puppet *puppet = context;
    pthread_mutex_lock(&puppet->mutex);
    puppet->closed = true;
    pthread_cond_signal(&puppet->changed);
    pthread_mutex_unlock(&puppet->mutex);
}

static struct egg lay_egg(int *own_fd)
{
    int sockets[2];
    pid_t pid = fork();
    if (pid == 0) {
        closefrom(0);
        _exit(pause());
    }
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets), 0);
    *own_fd = sockets[1];
    return (struct egg){{pid, (int)syscall(SYS_pidfd_open, pid, 0)}, sockets[0]};
}

/* Counts the ducklings whose death the gateway has not yet dealt with. */
static _Atomic int living;

static void on_death(void *context, struct duckling *duckling)
{
    requests_handler.died(context, duckling);
    living--;
}

static struct duckling *hatch(struct egg egg, const struct scope *scope)
{
    static struct duckling_handler handler = {.died = on_death};
    handler.received = requests_handler.received;
    living++;
    static const struct size size = {.name = "rogue"};
    struct calling calling = {scope, "rogue", "rogue.rw", .size = &size};
    struct duckling *duckling = duckling_hatch(egg, &calling);
    assert_true(duckling_start(duckling, &handler, warehouse, &err));
    return duckling;
}

static void puppet_start(struct puppet *puppet, const struct scope *scope)
{
    static const struct channel_handler handler = {obey, note_closed, true};
    int fd;
    struct egg egg = lay_egg(&fd);
    *puppet = (struct puppet){.pid = egg.process.pid,
                              .channel = channel_new(fd),
                              .mutex = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER};
    assert_true(channel_start(puppet->channel, &handler, puppet, &err));
    puppet->duckling = hatch(egg, scope);
}

static void await_kill(pid_t pid)
{
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFSIGNALED(status));
}

/* Once its socket is closed. */
static void await_burial(struct duckling *duckling)
{
    while (living > 0)
        usleep(100);
    duckling_release(duckling);
}

static void puppet_stop(struct puppet *puppet)
{
    channel_shut(puppet->channel);
    pthread_mutex_lock(&puppet->mutex);
    while (!puppet->closed)
        pthread_cond_wait(&puppet->changed, &puppet->mutex);
    pthread_mutex_unlock(&puppet->mutex);
    await_kill(puppet->pid);
    await_burial(puppet->duckling);
    channel_free(puppet->channel);
}

static json_t *any_known(void)
{
    size_t count = json_array_size(known);
    size_t recent = count - 1 - below(MIN(count, 4));
    return json_incref(json_array_get(known, below(2) ? recent : below(count)));
}

static json_t *any_junk(void)
{
    return json_loads(ANY_OF("null", "-1", "0", "9223372036854775807", "1.5", "true", "[]", "{}",
                             "\"\"", "\"../catalog.sqlite\"", "[[{}]]", "\"my_db\""),
                      JSON_DECODE_ANY, NULL);
}

static json_t *any_snapshot(void)
{
    if (below(2))
        return json_deep_copy(snapshot);
    return json_pack("{s:o, s:o, s:i}", "map_id", any_known(), "wal_id", any_known(), "wal_length",
                     (int)below(100));
}

static json_t *any_arguments(void)
{
    json_t *arguments = json_pack("{s:s}", "name", ANY_OF("my_db", "vault", "copy"));
    for (size_t i = below(3); i > 0; i--)
        json_object_set_new(arguments,
                            ANY_OF("from", "database", "url", "owner", "username", "role",
                                   "snapshot_id", "process_id", "grantees", "include_pattern"),
                            below(2) ? any_known() : any_junk());
    return arguments;
}

static struct message any_request(const struct puppet *puppet, const char *verb)
{
    const char *operation =
        ANY_OF("create_database", "restore_database", "create_share", "describe_share", "attach",
               "grant_share", "list_shared_with_me", "list_storage_info", "list_database_snapshots",
               "list_audit_log", "create_token", "list_users", "grant_role", "delete_user", "?");
    struct message message = message_pack(
        "{s:I, s:o, s:o, s:o, s:o, s:b, s:i, s:i, s:s, s:o}", "hold",
        (json_int_t)(below(8) ? puppet->last_hold : (int64_t)below(50)), "source",
        json_incref(json_array_get(known, below(2) ? 0 : below(json_array_size(known)))), "object",
        any_known(), "path", any_known(), "snapshot", any_snapshot(), "is_wal", (int)below(2),
        "length", (int)below(5000), "key_length", (int)below(64), "operation", operation,
        "arguments", any_arguments());
    if (below(4) == 0)
        json_object_set_new(message.body,
                            ANY_OF("hold", "source", "object", "snapshot", "length", "key_length",
                                   "arguments", "max_staleness", "attached", "made"),
                            any_junk());
    if (below(2) && !text_equal(verb, "run")) {
        buffer_add(&message.blob, victim_map.data, victim_map.length);
        if (below(2))
            message.blob.data[below(victim_map.length)] ^= (char)(1 << below(8));
    }
    return message;
}

static void assert_reveals_nothing(const char *bytes, size_t length)
{
    size_t i;
    const json_t *secret;
    json_array_foreach (secrets, i, secret) {
        if (length && memmem(bytes, length, json_string_value(secret), json_string_length(secret)))
            fail_msg("a reply shows %s: %.*s", json_string_value(secret), (int)length, bytes);
    }
}

static void inspect(struct puppet *puppet, const struct message *reply)
{
    char *text = json_dumps(reply->body, 0);
    assert_reveals_nothing(text, strlen(text));
    assert_null(strstr(text, "brood_"));
    free(text);
    assert_reveals_nothing(reply->blob.data, reply->blob.length);
    if (reply->fd >= 0) {
        char link[64], path[PATH_MAX];
        text_write(link, sizeof link, "/proc/self/fd/%d", reply->fd);
        assert_reveals_nothing(path, (size_t)readlink(link, path, sizeof path));
    }
    if (field_is_set(reply->body, "hold"))
        puppet->last_hold = field_integer(reply->body, "hold");
    if (field_is_set(reply->body, "object"))
        json_array_append(known, json_object_get(reply->body, "object"));
}

/* The victim's part of the catalog, and whatever else names the victim's objects. */
static json_t *victims_state(void)
{
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    json_t *rows = json_deep_copy(catalog_rows(
        catalog,
        "SELECT databases.id, map_id, wal_id FROM databases JOIN snapshots USING (id) "
        "WHERE owner_id = $1 OR wal_id = $2 OR map_id IN (SELECT id FROM maps WHERE encoded = $3) "
        "UNION ALL SELECT id, role, name FROM accounts "
        "UNION ALL SELECT id, NULL, NULL FROM tokens "
        "UNION ALL SELECT id, access, name FROM shares WHERE owner_id = $1 ORDER BY 1",
        "isB", &victim.scope.account_id, field_text(snapshot, "wal_id"), &victim_map));
    assert_true(catalog_ok(catalog, &err));
    catalog_return(catalog);
    return rows;
}

/* Runs a simple query in a real session of the victim's, which must succeed. */
static void victim_runs(const char *sql)
{
    json_auto_t *settings = json_object();
    struct knock knock = {.token = victim_token, .database = "my_db", .settings = settings};
    struct arrival arrival;
    assert_true(warehouse_connect(warehouse, &knock, &arrival, &err));
    struct seat *seat = arrival.seat;
    int fd = arrival.fd;
    struct buffer query = {0};
    buffer_add_u8(&query, 'Q');
    buffer_add_u32(&query, (uint32_t)strlen(sql) + 5);
    buffer_add_cstring(&query, sql);
    assert_true(file_write_all(fd, query.data, query.length));
    buffer_free(&query);

    for (int ready = 0; ready < 2;) {
        char bytes[4096];
        assert_int_equal(recv(fd, bytes, 5, MSG_WAITALL), 5);
        struct reader header = reader_of(bytes, 5);
        uint8_t type = reader_u8(&header);
        size_t length = reader_u32(&header) - 4;
        assert_int_equal(recv(fd, bytes, length, MSG_WAITALL), length);
        assert_int_not_equal(type, 'E');
        ready += type == 'Z';
    }
    close(fd);
    seat_leave(seat);
}

static void assert_victim_is_well(const json_t *before)
{
    json_auto_t *after = victims_state();
    assert_true(json_equal(before, after));
    victim_runs("SELECT if(count(*) = 100001, 1, error('rows are missing')) FROM vault.t");
}

static void random_requests_reach_nothing_of_anothers(void **state)
{
    struct scope scope = rogue.scope;
    scope.read_scaling = *state != NULL;
    json_auto_t *before = victims_state();
    int granted = 0, deaths = 0;
    struct puppet puppet;
    puppet_start(&puppet, &scope);
    for (int round = 0; round < ROUNDS; round++) {
        const char *verb = ANY_OF("open", "open_derived", "claim_if_free", "list_sources",
                                  "open_upload", "open_scratch", "check_quota", "report",
                                  "find_result", "file_result", "run", "run");
        if (puppet.last_hold && below(2))
            verb = ANY_OF("create_object", "create_object", "read_object", "advance", "publish",
                          "close", "resign");
        struct message reply = MESSAGE_EMPTY;
        if (channel_call(puppet.channel, verb, any_request(&puppet, verb), MINUTE, &reply, &err)) {
            inspect(&puppet, &reply);
            assert_false(scope.read_scaling && text_equal(verb, "create_object"));
            granted += field_is_set(reply.body, "hold");
        } else if (error_is(&err, SQLSTATE_PROTOCOL_VIOLATION) ||
                   error_is(&err, SQLSTATE_CRASH_SHUTDOWN)) {
            siginfo_t death;
            assert_int_equal(waitid(P_PID, (id_t)puppet.pid, &death, WEXITED | WNOWAIT), 0);
            deaths++;
            puppet_stop(&puppet);
            puppet_start(&puppet, &scope);
        } else if (error_is(&err, SQLSTATE_INTERNAL_ERROR)) {
            fail_msg("%s: %s", verb, err.message);
        }
        message_clear(&reply);
    }
    puppet_stop(&puppet);
    assert_true(granted > 50 && deaths > 10);
    assert_victim_is_well(before);
}

static void bytes_that_are_no_frame_end_the_duckling(UNUSED void **state)
{
    static const struct {
        const char *bytes;
        size_t length;
    } cases[] = {
        {"\xff\xff\xff\xff", 4},
        {"\0\0\0\0", 4},
        {"\0\0\0\x0c\x09\0\0\0\0\1a\0\0\0\0\0", 16},
        {"\0\0\0\x0c\1\0\0\0\0\1z\0\xff\xff\xff\xff", 16},
        {"\0\0\0\x0e\1\0\0\0\0\1z\0\0\0\0\0[]", 18},
        {"\0\0\0\x0c\1\0\0\0\0\1z\0\0\0\0\0", 16},
    };
    json_auto_t *before = victims_state();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int fd;
        struct egg egg = lay_egg(&fd);
        struct duckling *duckling = hatch(egg, &rogue.scope);
        assert_true(file_write_all(fd, cases[i].bytes, cases[i].length));
        await_kill(egg.process.pid);
        close(fd);
        await_burial(duckling);
    }
    assert_victim_is_well(before);
}

static json_t *as_victim(const char *operation, json_t *arguments)
{
    json_t *result = warehouse_run(warehouse, &victim, operation, arguments, &err);
    json_decref(arguments);
    assert_non_null(result);
    return result;
}

static void add_files(const char *folder)
{
    struct dirent **files;
    char *path = text_format("%s/%s", data.path, folder);
    int count = scandir(path, &files, NULL, NULL);
    assert_true(count > 2);
    for (int i = 0; i < count; i++) {
        if (files[i]->d_name[0] != '.')
            json_array_append_new(secrets, json_string(files[i]->d_name));
        free(files[i]);
    }
    free(files);
    free(path);
}

static void gather_secrets(void)
{
    struct upload *upload = upload_begin(warehouse, &victim, "a.csv", 0, &err);
    json_auto_t *uploaded = upload_finish(upload, &err);
    upload_free(upload);
    secrets = json_pack("[s]", field_text(uploaded, "path"));
    add_files("segments");
    add_files("wals");
    add_files("uploads");

    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    json_t *head = catalog_row(catalog,
                               "SELECT snapshots.*, encoded, url, source_id FROM snapshots "
                               "JOIN maps ON maps.id = map_id "
                               "JOIN shares ON shares.database_id = snapshots.id",
                               "");
    const json_t *map = json_object_get(head, "encoded");
    buffer_add(&victim_map, json_string_value(map), json_string_length(map));
    json_object_del(head, "encoded");
    snapshot = json_deep_copy(head);
    const char *const keys[] = {"id", "map_id", "url", "source_id"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_array_append(secrets, json_object_get(snapshot, keys[i]));

    const json_t *own = catalog_row(catalog, "SELECT id FROM databases WHERE owner_id = $1", "i",
                                    &rogue.scope.account_id);
    known = json_pack("[s, s]", field_text(own, "id"), "admin");
    json_array_extend(known, secrets);
    catalog_return(catalog);
}

static int start_gateway(UNUSED void **state)
{
    data = scratch_new();
    assert_true(config_load(&config, (char *[]){"--data", data.path, NULL}, &err));
    warehouse = warehouse_open(&config, warehouse_lock_folder(data.path, &err), &err);
    assert_non_null(warehouse);
    json_auto_t *recovered = warehouse_recover_token(data.path, NULL, "default", "admin", &err);
    victim_token = text_copy(field_text(recovered, "token"));
    assert_true(warehouse_authenticate(warehouse, victim_token, &victim.peer, &victim, &err));

    json_decref(as_victim("create_user", json_pack("{s:s}", "username", "rogue")));
    json_auto_t *minted =
        as_victim("create_token", json_pack("{s:s, s:s}", "username", "rogue", "name", "t"));
    assert_true(
        warehouse_authenticate(warehouse, field_text(minted, "token"), &rogue.peer, &rogue, &err));

    victim_runs("CREATE DATABASE vault");
    victim_runs("CREATE TABLE vault.t AS FROM range(100000)");
    victim_runs("CHECKPOINT vault");
    victim_runs("INSERT INTO vault.t VALUES (1)");
    victim_runs("CREATE SHARE vault FROM vault (ACCESS RESTRICTED)");
    gather_secrets();
    return 0;
}

static int stop_gateway(UNUSED void **state)
{
    warehouse_close(warehouse);
    config_free(&config);
    scratch_remove(&data);
    return 0;
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_that_are_no_frame_end_the_duckling),
        cmocka_unit_test_prestate(random_requests_reach_nothing_of_anothers, "read-scaling"),
        cmocka_unit_test(random_requests_reach_nothing_of_anothers),
    };
    return cmocka_run_group_tests(tests, start_gateway, stop_gateway);
}
