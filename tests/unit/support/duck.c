#include "support/duck.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/text.h"

duckdb_connection duck;
struct buffer blank_map;
_Thread_local char duck_error[1024];

static duckdb_database engine;

PRINTF_LIKE(3, 0)
static bool query(duckdb_connection connection, int64_t *number, const char *format,
                  va_list arguments)
{
    char sql[2048];
    text_vwrite(sql, sizeof sql, format, arguments);
    duckdb_result result;
    bool ok = duckdb_query(connection, sql, &result) == DuckDBSuccess;
    if (!ok)
        text_write(duck_error, sizeof duck_error, "%s", duckdb_result_error(&result));
    else if (number)
        *number = duckdb_value_int64(&result, 0, 0);
    duckdb_destroy_result(&result);
    return ok;
}

bool duck_try(duckdb_connection connection, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool ok = query(connection, NULL, format, arguments);
    va_end(arguments);
    return ok;
}

void duck_run(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    bool ok = query(duck, NULL, format, arguments);
    va_end(arguments);
    if (!ok)
        fail_msg("%s: %s", format, duck_error);
}

int64_t duck_number(const char *format, ...)
{
    int64_t number = 0;
    va_list arguments;
    va_start(arguments, format);
    bool ok = query(duck, &number, format, arguments);
    va_end(arguments);
    if (!ok)
        fail_msg("%s: %s", format, duck_error);
    return number;
}

duckdb_connection duck_connect(void)
{
    duckdb_connection connection;
    assert_int_equal(duckdb_connect(engine, &connection), DuckDBSuccess);
    return connection;
}

static void close_engine(void)
{
    duckdb_disconnect(&duck);
    duckdb_close(&engine);
}

void duck_restart(void)
{
    close_engine();
    duckdb_config config;
    duckdb_create_config(&config);
    duckdb_set_config(config, "threads", "1");
    duckdb_set_config(config, "temp_directory", SHIM_SPILL);
    assert_int_equal(duckdb_open_ext(NULL, &engine, config, NULL), DuckDBSuccess);
    duckdb_destroy_config(&config);
    duck = duck_connect();
    duck_run("SET allowed_directories = ['" SHIM_ROOT "']; SET enable_external_access = false;"
             "SET write_buffer_row_group_count = 1; PRAGMA disable_checkpoint_on_shutdown");
}

static void release(struct attached *attached)
{
    mount_release(attached->mount);
    volume_release(attached->volume);
}

bool duck_try_attach(struct attached *out, const char *name, struct volume *volume, bool writable)
{
    assert_non_null(volume);
    *out = (struct attached){name, volume, shim_mount(volume)};
    const char *options = writable                 ? ""
                          : volume_can_map(volume) ? ", READ_ONLY, IO_MODE 'mmap'"
                                                   : ", READ_ONLY";
    bool ok = duck_try(duck, "ATTACH '%s' AS %s (ROW_GROUP_SIZE 2048%s)", mount_path(out->mount),
                       name, options);
    mount_seal(out->mount);
    if (!ok && strstr(duck_error, "FATAL"))
        duck_restart();
    if (!ok)
        release(out);
    return ok;
}

struct attached duck_attach(const char *name, struct head *head, bool writable)
{
    struct error err;
    struct volume *volume = head_open(head, writable, &err);
    if (!volume)
        fail_msg("%s", err.message);
    struct attached attached;
    if (!duck_try_attach(&attached, name, volume, writable))
        fail_msg("%s", duck_error);
    return attached;
}

void duck_detach(struct attached *attached)
{
    if (!duck_try(duck, "DETACH %s", attached->name))
        duck_restart();
    release(attached);
}

static int open_scratch(struct error *err)
{
    int fd = memfd_create("scratch", 0);
    if (fd < 0)
        error_set_errno(err, errno, "could not create a scratch file");
    return fd;
}

int duck_start(UNUSED void **state)
{
    machine_start();
    shim_connect(&(struct shim_host){.open_scratch = open_scratch});
    duck_restart();
    struct attached blank;
    assert_true(duck_try_attach(&blank, "blank", volume_new_in_memory(), true));
    volume_encode_map(blank.volume, &blank_map);
    duck_detach(&blank);
    return 0;
}

int duck_stop(UNUSED void **state)
{
    close_engine();
    buffer_free(&blank_map);
    machine_stop();
    return 0;
}
