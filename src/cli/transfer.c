/* `brood export` and `brood import`. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/field.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"

static bool has_companion(const char *file, const char *suffix)
{
    char *path = text_format("%s%s", file, suffix);
    struct stat status;
    bool found = stat(path, &status) == 0 && status.st_size > 0;
    free(path);
    return found;
}

/* DuckDB locks a file that it has open, and all that it has written may not be there yet. */
static bool check_closed(const char *file, struct error *err)
{
    struct flock lock = {.l_type = F_RDLCK};
    int fd = open(file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_open = fd >= 0 && fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    file_close(&fd);
    return !is_open || error_set(err, SQLSTATE_OBJECT_IN_USE,
                                 "file \"%s\" is open for writing in another program", file);
}

static bool check_destination(const char *file, bool replaces, struct error *err)
{
    struct stat status;
    bool exists = lstat(file, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        return error_set(err, SQLSTATE_WRONG_OBJECT_TYPE, "\"%s\" is not a regular file", file);
    if (exists && !replaces) {
        error_set(err, SQLSTATE_DUPLICATE_OBJECT, "file \"%s\" already exists", file);
        return error_hint(err, "Pass --replace to write over it.");
    }
    if (has_companion(file, ".wal")) {
        error_set(err, SQLSTATE_DUPLICATE_OBJECT, "file \"%s.wal\" exists", file);
        return error_hint(err, "DuckDB would apply it to the export. Remove it first.");
    }
    return check_closed(file, err);
}

static char *partial_file;

static void remove_partial_file(int number)
{
    unlink(partial_file);
    signal(number, SIG_DFL);
    raise(number);
}

static json_t *download(const struct invocation *call, int fd, struct error *err)
{
    json_t *body = json_pack("{s:s, s:s*}", "database", call->operands[0], "storage_version",
                             option_text(call, "storage-version"));
    progress_begin("Exporting");
    json_auto_t *made = client_call(call->client, "POST", "/v1/exports", body, err);
    progress_begin("Downloading");
    return made && client_download(call->client, "GET", field_text_or(made, "path", ""), NULL, NULL,
                                   fd, err)
               ? json_incref(made)
               : NULL;
}

/* The file gets its name only when it is whole. */
static bool export_database(const struct invocation *call, struct error *err)
{
    const char *file = call->operands[1];
    if (!check_destination(file, option_flag(call, "replace"), err))
        return false;
    partial_file = text_format("%s.%d.partial", file, getpid());
    signal(SIGINT, remove_partial_file);
    signal(SIGTERM, remove_partial_file);
    int fd = open(partial_file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return error_set_errno(err, errno, "could not create file \"%s\"", file);

    json_auto_t *made = download(call, fd, err);
    bool ok = made && ((fsync(fd) == 0 && rename(partial_file, file) == 0) ||
                       error_set_errno(err, errno, "could not write file \"%s\"", file));
    close(fd);
    if (!ok) {
        unlink(partial_file);
        return false;
    }
    progress_end();
    output_result(call, made, "Exported \"%s\" to %s (%s, storage version %s).", call->operands[0],
                  file, output_size((uint64_t)field_integer(made, "bytes")).text,
                  field_text_or(made, "storage_version", ""));
    return true;
}

static bool upload(const struct invocation *call, const char *suffix, json_t *body, const char *key,
                   struct error *err)
{
    char *file = text_format("%s%s", call->operands[0], suffix);
    progress_begin("Uploading %s", basename(file));
    char *path = client_upload(call->client, file, err);
    bool ok = json_object_set_new(body, key, json_string(path)) == 0;
    free(path);
    free(file);
    return ok;
}

static bool import_database(const struct invocation *call, struct error *err)
{
    const char *file = call->operands[0];
    if (!check_closed(file, err))
        return false;
    if (has_companion(file, ".wal.checkpoint") || has_companion(file, ".wal.recovery")) {
        error_set(err, SQLSTATE_WRONG_STATE, "file \"%s\" was left in the middle of a checkpoint",
                  file);
        return error_hint(err, "Open it once with DuckDB, which will recover it.");
    }
    bool has_wal = has_companion(file, ".wal");
    json_auto_t *body = json_pack("{s:s}", "database", call->operands[1]);
    if (!body)
        return error_set(err, SQLSTATE_INVALID_ENCODING, "the database's name is not UTF-8");
    if (!upload(call, "", body, "path", err) ||
        (has_wal && !upload(call, ".wal", body, "wal_path", err)))
        return false;

    progress_begin("Importing");
    json_auto_t *made = client_call(call->client, "POST", "/v1/imports", json_incref(body), err);
    progress_end();
    if (made)
        output_result(call, made, "Imported %s%s as \"%s\".", file, has_wal ? " and its WAL" : "",
                      call->operands[1]);
    return made != NULL;
}

const struct command transfer_commands[] = {
    {
        .name = "export",
        .operands = "DB FILE",
        .summary = "write a database or an attached share to a plain DuckDB file",
        .description =
            "The file is a fresh copy of what the token can see, with its views, macros, "
            "sequences, indexes, constraints and comments.",
        .examples = "brood export shop shop.duckdb\n"
                    "brood export shop shop.duckdb --replace --storage-version v2.0.0",
        .options = OPTIONS({"storage-version", "v1.4.0|v2.0.0",
                            "the oldest DuckDB that must read it; v1.4.0 if not given", 0},
                           {"replace", NULL, "write over the file if it exists", 0}),
        .run = export_database,
    },
    {
        .name = "import",
        .operands = "FILE DB",
        .summary = "make a new database from a DuckDB file",
        .description = "The file may be from DuckDB 1.0 or later. The commits in FILE.wal are "
                       "included. If anything fails, no database is made.",
        .examples = "brood import shop.duckdb shop",
        .run = import_database,
    },
    {0},
};
