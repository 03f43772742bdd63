/* The real DuckDB on the shim. Numbers are invariants of src/store/README.md. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "store/map.h"
#include "support/duck.h"

static struct head head;
static struct error err;

static struct attached create_database(void)
{
    head_init(&head, &blank_map);
    struct attached db = duck_attach("db", &head, true);
    duck_run("CREATE TABLE db.t AS SELECT range AS n FROM range(10)");
    return db;
}

static int64_t number_at_head(const char *sql)
{
    struct attached copy = duck_attach("copy", &head, false);
    int64_t number = duck_number("%s", sql);
    duck_detach(&copy);
    return number;
}

static bool is_listed(const char *list, const char *name)
{
    char word[256];
    text_write(word, sizeof word, " %s ", name);
    return strstr(list, word);
}

static const void *object_of(const void *symbol, const char **path)
{
    Dl_info info;
    assert_true(dladdr(symbol, &info));
    *path = info.dli_fname;
    return info.dli_fbase;
}

/* Whatever an engine upgrade starts to import must be handled, or be added here after a look. */
static void test_every_imported_file_call_is_handled(UNUSED void **state)
{
    static const char other_calls[] =
        /* Streams and the working folder: not used by DuckDB's file system layer. */
        " chdir getcwd fclose fflush fopen fprintf fputc fputs fread fscanf fseek ftell fwrite"
        " printf stderr stdout dlerror dlopen dlsym"
        /* On what only the kernel gives out: folders, mappings, terminals and sockets. */
        " closedir readdir madvise mlock mprotect msync munlock munmap ioctl isatty poll bind"
        " connect getpeername getsockname getsockopt recv send setsockopt shutdown socket"
        /* Nothing to do with files. */
        " __ctype_b_loc __errno_location __register_atfork __res_init __tls_get_addr"
        " __xpg_basename __xpg_strerror_r abort backtrace backtrace_symbols bcmp calloc clock"
        " clock_gettime exit explicit_bzero free freeaddrinfo freeifaddrs getaddrinfo getenv"
        " getifaddrs getnameinfo getpid getpwuid getrlimit gettimeofday inet_ntop inet_pton isalnum"
        " isalpha iscntrl isprint kill localtime_r malloc malloc_trim mktime nanosleep qsort "
        "realloc"
        " sbrk sigfillset snprintf sscanf syscall sysconf tolower toupper vsnprintf ";
    const char *path;
    const void *program = object_of(&head, &path);
    object_of(dlsym(RTLD_DEFAULT, "duckdb_open"), &path);
    char *command = text_format("nm -D -u '%s' | sed -n 's/.* \\(.*\\)@GLIBC_.*/\\1/p' |"
                                " grep -Ev '^(__cxa_|_*pthread_|sched_|sem_|w?mem|str|wcs)'",
                                path);
    FILE *imports = popen(command, "r");
    void *math = dlopen("libm.so.6", RTLD_NOW);

    int handled = 0;
    for (char name[128]; fscanf(imports, "%127s", name) == 1;) {
        if (is_listed(other_calls, name))
            continue;
        void *in_math = dlsym(math, name);
        if (in_math && object_of(in_math, &path) && strstr(path, "libm.so"))
            continue;
        void *symbol = dlsym(RTLD_DEFAULT, name);
        if (!symbol || object_of(symbol, &path) != program)
            fail_msg("libduckdb imports %s, which the shim does not define", name);
        handled++;
    }
    assert_true(handled >= 20);
    pclose(imports);
    dlclose(math);
    free(command);
}

/* Fails unless SQL can neither read nor write `path`. */
static void assert_out_of_reach(const char *path)
{
    static const char *const readers[] = {"read_blob", "read_text", "read_csv", "read_json",
                                          "read_parquet"};
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (duck_try(duck, "SELECT error('read ' || hash(r)) FROM %s('%s') r", readers[i], path))
            continue;
        if (!strstr(duck_error, "Permission denied") && !strstr(duck_error, "No files found"))
            fail_msg("%s('%s'): %s", readers[i], path, duck_error);
    }
    static const char *const options[] = {"FORMAT csv", "FORMAT csv, USE_TMP_FILE false",
                                          "FORMAT parquet, USE_TMP_FILE false"};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (duck_try(duck, "COPY (SELECT 1) TO '%s' (%s)", path, options[i]))
            fail_msg("COPY TO '%s' (%s) succeeded", path, options[i]);
    }
}

static void assert_not_removable(const char *path)
{
    struct stat status;
    int before = stat(path, &status);
    assert_false(duck_try(duck, "COPY (SELECT 1) TO '%s' (PER_THREAD_OUTPUT, OVERWRITE)", path));
    assert_int_equal(stat(path, &status), before);
}

static void assert_mount_out_of_reach(const struct mount *mount)
{
    static const char *const suffixes[] = {"", ".wal", ".wal.checkpoint", ".wal.recovery"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char *path = text_format("%s%s", mount_path(mount), suffixes[i]);
        assert_out_of_reach(path);
        assert_not_removable(path);
        free(path);
    }
    assert_int_equal(duck_number("SELECT count(*) FROM glob('/brood/**')"), 0);
}

/* 13 */
static void test_sql_cannot_reach_a_database(UNUSED void **state)
{
    struct attached db = create_database();
    assert_mount_out_of_reach(db.mount);
    duck_detach(&db);

    /* DuckDB does not hold an inherited WAL open. */
    db = duck_attach("db", &head, true);
    assert_mount_out_of_reach(db.mount);
    assert_int_equal(number_at_head("SELECT sum(n) FROM copy.t"), 45);

    duck_run("DETACH db");
    assert_false(duck_try(duck, "FROM read_duckdb('%s')", mount_path(db.mount)));
    assert_false(duck_try(duck, "ATTACH '%s' AS again", mount_path(db.mount)));
    assert_non_null(strstr(duck_error, "Permission denied"));
    duck_detach(&db);
}

/* 13 */
static void test_spilling(UNUSED void **state)
{
    duck_run(
        "SET memory_limit = '24MB';"
        "CREATE TEMP TABLE small AS SELECT hash(range) AS h FROM range(5000000);"
        "CREATE TEMP TABLE large AS SELECT repeat(md5(range::TEXT), 20000) AS s FROM range(4)");
    for (int i = 1; i < 12; i++)
        duck_run("INSERT INTO large SELECT repeat(md5(range::TEXT), 20000) FROM range(4)");

    duckdb_result result;
    duckdb_query(duck, "SELECT min(path) FROM duckdb_temporary_files()", &result);
    char *shared = duckdb_value_varchar(&result, 0, 0);
    assert_non_null(shared);
    char single[256];
    struct stat status;
    int64_t id = INT64_C(1) << 62;
    do {
        assert_true(id < (INT64_C(1) << 62) + 100000);
        text_write(single, sizeof single, "%.*sblock-%ld.block",
                   (int)(strstr(shared, "storage_") - shared), shared, id++);
    } while (stat(single, &status) != 0);

    duck_run("SET memory_limit = '500MB'");
    assert_out_of_reach(shared);
    assert_not_removable(shared);
    assert_out_of_reach(single);
    assert_out_of_reach(SHIM_SPILL "/duckdb_temp_new.block");
    assert_int_equal(duck_number("SELECT count(*) FROM glob('" SHIM_SPILL "/*')"), 0);
    assert_true(duck_number("SELECT (SELECT sum(h) FROM small) = sum(hash(range)) "
                            "FROM range(5000000)"));
    assert_int_equal(duck_number("SELECT count(*) FROM large WHERE s = repeat(left(s, 32), 20000)"),
                     48);
    duckdb_free(shared);
    duckdb_destroy_result(&result);
}

static int open_upload(const char *path, struct error *error)
{
    if (!text_equal(path, SHIM_UPLOADS "id/a.csv")) {
        error_set(error, SQLSTATE_UNDEFINED_FILE, "no such upload");
        return -1;
    }
    int fd = memfd_create("upload", 0);
    assert_int_equal(pwrite(fd, "n\n1\n2\n", 6, 0), 6);
    return fd;
}

static void test_uploads(UNUSED void **state)
{
    shim_connect(&(struct shim_host){.open_upload = open_upload});
    assert_int_equal(duck_number("SELECT sum(n) FROM '" SHIM_UPLOADS "id/a.csv'"), 3);
    assert_false(duck_try(duck, "FROM '" SHIM_UPLOADS "id/b.csv'"));
    assert_false(duck_try(duck, "COPY (SELECT 1) TO '" SHIM_UPLOADS "id/a.csv'"));
    assert_false(duck_try(duck, "FROM read_text('" SHIM_UPLOADS "../../dev/null')"));
}

/* 8, 10 */
static void test_full_disk_and_fence(UNUSED void **state)
{
    struct attached db = create_database();
    for (int rows = 1; rows <= 10000; rows *= 100) {
        machine_arm(FAULT_DISK_FULL, 0);
        assert_false(duck_try(duck, "INSERT INTO db.t FROM range(%d)", rows));
        assert_non_null(strstr(duck_error, "No space left on device"));
        machine_arm(FAULT_NONE, 0);
        duck_run("INSERT INTO db.t VALUES (0)");
    }
    duckdb_connection late = duck_connect();
    assert_true(duck_try(late, "BEGIN; FROM db.t"));
    volume_fence(db.volume);
    assert_true(duck_try(late, "INSERT INTO db.t VALUES (0)"));
    assert_false(duck_try(late, "COMMIT"));
    assert_non_null(strstr(duck_error, "Read-only file system"));
    duckdb_disconnect(&late);
    assert_int_equal(duck_number("SELECT count(*) FROM db.t"), 13);
    duck_run("DETACH db");
    assert_int_equal(number_at_head("SELECT count(*) FROM copy.t"), 13);
    duck_detach(&db);
}

static size_t measure_head(size_t *segments)
{
    struct map *map = map_decode(head.map, head.map_length, &err);
    size_t blocks = map_bytes(map) / BLOCK_SIZE;
    *segments = map_segment_count(map);
    map_free(map);
    return blocks;
}

/* 11 */
static void test_tidying_drops_free_blocks(UNUSED void **state)
{
    struct attached db = create_database();
    /* More blocks than one page of the free list holds. */
    duck_run("SET force_compression = 'uncompressed';"
             "CREATE TABLE db.big AS SELECT repeat('x', 4000) || range AS s FROM range(36000);"
             "CHECKPOINT db; CREATE TABLE db.kept AS SELECT hash(range) AS h FROM range(99999);"
             "CHECKPOINT db; DROP TABLE db.big; CHECKPOINT db; INSERT INTO db.t VALUES (1)");
    size_t segments;
    assert_false(volume_wants_tidying(db.volume));
    assert_true(volume_tidy(db.volume, &err));
    assert_true(measure_head(&segments) > 520);

    duck_run("CHECKPOINT db");
    assert_true(volume_wants_tidying(db.volume) && volume_tidy(db.volume, &err));
    assert_false(volume_wants_tidying(db.volume));
    assert_int_equal(measure_head(&segments),
                     duck_number("SELECT used_blocks FROM pragma_database_size() "
                                 "WHERE database_name = 'db'"));
    assert_true(number_at_head("SELECT bool_and(h = hash(rowid)) FROM copy.kept"));
    duck_detach(&db);
}

/* 12 */
static void test_tidying_gathers_small_segments(UNUSED void **state)
{
    struct attached db = create_database();
    for (int i = 0; i < 24; i++) {
        duck_run("CREATE TABLE db.t%d AS SELECT hash(range) AS h FROM range(99); CHECKPOINT db", i);
        assert_true(volume_tidy(db.volume, &err));
        size_t segments;
        measure_head(&segments);
        assert_in_range(segments, 1, 16);
        duck_detach(&db);
        db = duck_attach("db", &head, true);
    }
    for (int i = 0; i < 24; i++)
        assert_true(duck_number("SELECT bool_and(h = hash(rowid)) FROM db.t%d", i));
    duck_detach(&db);
}

/* How many of the descriptors for objects in memory can be written. */
static int count_writable_objects(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++) {
        char link[32];
        char target[64] = "";
        text_write(link, sizeof link, "/proc/self/fd/%d", fd);
        if (readlink(link, target, sizeof target - 1) > 0 && text_after(target, "/memfd:brood"))
            count += pwrite(fd, "B", 1, 0) == 1;
    }
    return count;
}

static void test_volume_in_memory_survives_a_fork(UNUSED void **state)
{
    struct attached built;
    assert_true(duck_try_attach(&built, "built", volume_new_in_memory(), true));
    duck_run("CREATE VIEW built.v AS SELECT 42; CHECKPOINT built");
    assert_true(count_writable_objects() > 0);
    volume_fence(built.volume);
    struct volume *volume = volume_retain(built.volume);
    duck_detach(&built);
    assert_true(duck_try_attach(&built, "built", volume, false));

    pid_t child = fork();
    if (child == 0)
        _exit(duck_number("FROM built.v") + count_writable_objects());
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == 42);
    duck_detach(&built);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, duck_start, duck_stop)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_imported_file_call_is_handled),
        TEST(test_sql_cannot_reach_a_database),
        TEST(test_spilling),
        TEST(test_uploads),
        TEST(test_full_disk_and_fence),
        TEST(test_tidying_drops_free_blocks),
        TEST(test_tidying_gathers_small_segments),
        TEST(test_volume_in_memory_survives_a_fork),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
