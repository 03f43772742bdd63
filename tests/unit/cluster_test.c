/* Three nodes in one process, on real sockets. Membership needs nothing of PostgreSQL's. */
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "base/text.h"
#include "catalog/catalog.h"
#include "cluster/cluster.h"
#include "cluster/tunnel.h"
#include "config/config.h"

#define NODES       3
#define STREAM_SIZE (8 * MIB) /* more than the sockets on the way can hold */

static struct node {
    struct cluster *cluster;
    atomic_int calls;
    atomic_int lapses;
    atomic_int stream_fd;
} nodes[NODES];

static struct config config = {.peer = "127.0.0.1:0", .node_timeout = MINUTE};
static struct catalog_pool *catalogs;
static char *path;
static struct error err;

static bool echo(void *context, struct visit *visit, struct error *failure)
{
    struct node *node = context;
    node->calls++;
    if (field_flag(visit->request->body, "fail"))
        return error_set(failure, SQLSTATE_DIVISION_BY_ZERO, "as asked");
    visit->reply = message_pack("{s:s}", "asker", visit->node.text);
    buffer_add(&visit->reply.blob, visit->request->blob.data, visit->request->blob.length);
    return true;
}

static bool open_stream(void *context, struct visit *visit, struct error *failure UNUSED)
{
    struct node *node = context;
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0)
        abort();
    node->stream_fd = sockets[0];
    visit->reply.fd = sockets[1];
    return true;
}

static void count_lapse(void *node)
{
    ((struct node *)node)->lapses++;
}

static void start_nodes(int64_t timeout)
{
    config.node_timeout = timeout;
    path = text_format("%s/brood-cluster-%s", P_tmpdir, id_new().text);
    assert_non_null(catalogs = catalog_pool_open(path, &err));
    for (struct node *node = nodes; node < nodes + NODES; node++) {
        *node = (struct node){.cluster = cluster_open(&config, catalogs, &err)};
        cluster_serve(node->cluster, "echo", echo, node);
        cluster_serve(node->cluster, "stream", open_stream, node);
        cluster_on_lapse(node->cluster, count_lapse, node);
        assert_true(cluster_join(node->cluster, &err));
    }
}

static int start_patient(void **state UNUSED)
{
    start_nodes(MINUTE);
    return 0;
}

static int start_hasty(void **state UNUSED)
{
    start_nodes(3 * SECOND);
    return 0;
}

static int stop_nodes(void **state UNUSED)
{
    for (struct node *node = nodes; node < nodes + NODES; node++)
        cluster_close(node->cluster);
    catalog_pool_close(catalogs);
    int status = unlink(path);
    free(path);
    return status;
}

static void change_row(const char *sql, const struct id *node)
{
    struct catalog *catalog = catalog_borrow(catalogs);
    assert_int_equal(catalog_run(catalog, sql, "i", node), 1);
    catalog_return(catalog);
}

static void a_call_brings_back_the_answer_or_the_error(void **state UNUSED)
{
    struct id callee = cluster_self(nodes[2].cluster);
    struct message request = MESSAGE_EMPTY;
    memset(buffer_reserve(&request.blob, STREAM_SIZE), 7, STREAM_SIZE);
    request.blob.length = STREAM_SIZE;
    struct message reply;
    assert_true(cluster_call(nodes[0].cluster, &callee, "echo", request, CLUSTER_WHILE_SERVING,
                             &reply, &err));
    assert_string_equal(field_text(reply.body, "asker"), cluster_self(nodes[0].cluster).text);
    assert_int_equal(reply.blob.length, STREAM_SIZE);
    message_clear(&reply);

    assert_false(cluster_call(nodes[0].cluster, &callee, "echo", message_pack("{s:b}", "fail", 1),
                              CLUSTER_WHILE_SERVING, NULL, &err));
    assert_string_equal(err.sqlstate, SQLSTATE_DIVISION_BY_ZERO);
    assert_false(cluster_call(nodes[0].cluster, &callee, "other", MESSAGE_EMPTY,
                              CLUSTER_WHILE_SERVING, NULL, &err));
    assert_string_equal(err.sqlstate, SQLSTATE_FEATURE_NOT_SUPPORTED);
}

static void all_are_asked_but_those_that_have_left(void **state UNUSED)
{
    struct id leaver = cluster_self(nodes[1].cluster);
    cluster_leave(nodes[1].cluster);
    json_auto_t *answers = cluster_ask_all(nodes[0].cluster, "echo", NULL, &err);
    assert_int_equal(json_object_size(answers), 1);
    assert_non_null(json_object_get(answers, cluster_self(nodes[2].cluster).text));
    assert_false(cluster_call(nodes[0].cluster, &leaver, "echo", MESSAGE_EMPTY,
                              CLUSTER_WHILE_SERVING, NULL, &err));
    assert_string_equal(err.sqlstate, SQLSTATE_CRASH_SHUTDOWN);
    assert_true(cluster_is_leader(nodes[0].cluster));
    assert_false(cluster_is_leader(nodes[2].cluster));
}

static void a_key_that_is_no_members_is_not_served(void **state UNUSED)
{
    struct catalog *catalog = catalog_borrow(catalogs);
    const json_t *rows = catalog_rows(catalog, "SELECT * FROM nodes ORDER BY joined_at", "");
    const json_t *first = json_array_get(rows, 0);
    const json_t *second = json_array_get(rows, 1);
    const char *address = field_text(first, "address");
    struct tunnels *stranger = tunnels_new(MINUTE, &err);
    assert_null(tunnel_dial(stranger, address, field_text(second, "public_key"), &err));

    struct tunnel *tunnel = tunnel_dial(stranger, address, field_text(first, "public_key"), &err);
    struct frame answer,
        frame = {FRAME_CALL, .verb = "echo",
                 .message = message_pack("{s:s, s:s}", "to", field_text(first, "id"), "from",
                                         field_text(second, "id"))};
    assert_false(tunnel_send(tunnel, &frame) && tunnel_receive(tunnel, &answer));
    assert_int_equal(nodes[0].calls, 0);
    message_clear(&frame.message);
    tunnel_close(tunnel);
    tunnels_free(stranger);
    catalog_return(catalog);
}

static int dial_stream(void)
{
    struct id host = cluster_self(nodes[1].cluster);
    struct message reply;
    assert_true(cluster_dial(nodes[0].cluster, &host, "stream", MESSAGE_EMPTY, &reply, &err));
    json_decref(reply.body);
    return reply.fd;
}

static void *write_and_close(void *argument)
{
    int fd = nodes[1].stream_fd;
    bool written UNUSED = file_write_all(fd, argument, STREAM_SIZE);
    close(fd);
    return NULL;
}

static void a_servers_last_words_arrive_though_it_left_some_unread(void **state UNUSED)
{
    static char sent[STREAM_SIZE], received[STREAM_SIZE + 1];
    for (size_t i = 0; i < STREAM_SIZE; i++)
        sent[i] = (char)(i * 31 / 7);
    int fd = dial_stream();
    pthread_t writer;
    pthread_create(&writer, NULL, write_and_close, sent);
    size_t length = 0;
    for (ssize_t got; (got = read(fd, received + length, sizeof received - length)) > 0;) {
        length += (size_t)got;
        send(fd, "unread", 6, MSG_DONTWAIT | MSG_NOSIGNAL);
    }
    pthread_join(writer, NULL);
    close(fd);
    assert_int_equal(length, STREAM_SIZE);
    assert_memory_equal(received, sent, STREAM_SIZE);
}

static void a_server_that_reads_nothing_sees_its_caller_leave(void **state UNUSED)
{
    static char bytes[64 * KIB];
    int fd = dial_stream();
    while (poll(&(struct pollfd){fd, POLLOUT, 0}, 1, 200) == 1)
        send(fd, bytes, sizeof bytes, MSG_DONTWAIT);
    close(fd);
    assert_int_equal(poll(&(struct pollfd){nodes[1].stream_fd, POLLRDHUP, 0}, 1, -1), 1);
    close(nodes[1].stream_fd);
}

/* Tunnels are used again, by calls too, as soon as both ends have finished with them. */
static void nothing_of_one_stream_reaches_the_next(void **state UNUSED)
{
    struct id host = cluster_self(nodes[1].cluster);
    for (int round = 0; round < 100; round++) {
        int ends[] = {dial_stream(), nodes[1].stream_fd};
        int leaver = ends[round % 2], stayer = ends[1 - round % 2];
        assert_true(file_write_all(stayer, "unread", 6));
        assert_true(file_write_all(leaver, &round, sizeof round));
        close(leaver);
        int heard[2];
        assert_int_equal(recv(stayer, heard, sizeof heard, MSG_WAITALL), sizeof round);
        assert_int_equal(heard[0], round);
        close(stayer);
        assert_true(cluster_dial(nodes[0].cluster, &host, "echo", MESSAGE_EMPTY, NULL, &err));
    }
}

static void a_member_out_of_reach_is_expelled_and_comes_back_as_another(void **state UNUSED)
{
    struct id lost = cluster_self(nodes[2].cluster);
    struct catalog *catalog = catalog_borrow(catalogs);
    catalog_run(
        catalog,
        "UPDATE nodes SET address = (SELECT address FROM nodes WHERE id <> $1) WHERE id = $1", "i",
        &lost);
    catalog_return(catalog);
    json_auto_t *answers = cluster_ask_all(nodes[0].cluster, "echo", NULL, &err);
    assert_non_null(answers);
    assert_null(json_object_get(answers, lost.text));
    assert_true(nodes[2].lapses > 0);
    while (!cluster_is_serving(nodes[2].cluster, NULL))
        usleep(MILLISECOND);
    assert_string_not_equal(cluster_self(nodes[2].cluster).text, lost.text);
}

static void a_lapse_ends_the_nodes_streams(void **state UNUSED)
{
    struct id cut_off = cluster_self(nodes[1].cluster);
    int fd = dial_stream();
    change_row("UPDATE nodes SET is_expelled = 1 WHERE id = $1", &cut_off);
    while (cluster_call(nodes[0].cluster, &cut_off, "echo", MESSAGE_EMPTY, CLUSTER_WHILE_SERVING,
                        NULL, &err))
        usleep(MILLISECOND);
    while (nodes[1].lapses == 0)
        usleep(MILLISECOND);
    assert_int_equal(read(fd, &(char){0}, 1), 0);
    close(fd);
    close(nodes[1].stream_fd);
}

static void what_was_pinned_before_a_lapse_is_not_saved(void **state UNUSED)
{
    struct id last_to_join = cluster_self(nodes[NODES - 1].cluster);
    struct catalog *catalog = catalog_borrow(catalogs);
    catalog_pin(catalog, "snapshot", 8);
    catalog_begin(catalog);
    assert_true(catalog_commit(catalog, &err));

    change_row("DELETE FROM nodes WHERE id = $1", &last_to_join);
    catalog_begin(catalog);
    catalog_run(catalog, "INSERT INTO maps VALUES ('late', 0, '')", "");
    assert_false(catalog_commit(catalog, &err));
    assert_string_equal(err.sqlstate, SQLSTATE_SERIALIZATION_FAILURE);
    catalog_forgive(catalog);
    assert_null(catalog_row(catalog, "SELECT 1 FROM maps", ""));
    catalog_return(catalog);
}

int main(void)
{
    signal(SIGPIPE, SIG_IGN);
    json_object_seed(0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_call_brings_back_the_answer_or_the_error, start_patient,
                                        stop_nodes),
        cmocka_unit_test_setup_teardown(all_are_asked_but_those_that_have_left, start_patient,
                                        stop_nodes),
        cmocka_unit_test_setup_teardown(a_key_that_is_no_members_is_not_served, start_patient,
                                        stop_nodes),
        cmocka_unit_test_setup_teardown(a_servers_last_words_arrive_though_it_left_some_unread,
                                        start_patient, stop_nodes),
        cmocka_unit_test_setup_teardown(a_server_that_reads_nothing_sees_its_caller_leave,
                                        start_patient, stop_nodes),
        cmocka_unit_test_setup_teardown(nothing_of_one_stream_reaches_the_next, start_patient,
                                        stop_nodes),
        cmocka_unit_test_setup_teardown(a_member_out_of_reach_is_expelled_and_comes_back_as_another,
                                        start_hasty, stop_nodes),
        cmocka_unit_test_setup_teardown(a_lapse_ends_the_nodes_streams, start_hasty, stop_nodes),
        cmocka_unit_test_setup_teardown(what_was_pinned_before_a_lapse_is_not_saved, start_patient,
                                        stop_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
