/* The operator's commands for the data folder: backup, restore, check and gc. */
#include <stdlib.h>

#include "backup/backup.h"
#include "base/buffer.h"
#include "base/field.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/terminal.h"

#define MOST_NAMED 5 /* snapshots, for one problem */

static const char *data_folder(const struct invocation *call, struct error *err)
{
    const char *data = field_text_or(call->options, "data", getenv("BROOD_DATA"));
    if (!data)
        error_set(err, SQLSTATE_USAGE, "option --data is required");
    return data;
}

static void print_damage(const json_t *damage)
{
    struct buffer text = {0};
    buffer_printf(&text, "Database \"%s\" of %s in organization %s: %s",
                  field_text_or(damage, "database", "?"), field_text_or(damage, "owner", "?"),
                  field_text_or(damage, "organization", "?"), field_text(damage, "problem"));
    const json_t *snapshots = json_object_get(damage, "snapshots");
    size_t count = json_array_size(snapshots);
    for (size_t i = 0; i < MIN(count, MOST_NAMED); i++)
        buffer_printf(&text, "\n  in %s", field_item(snapshots, i));
    if (count > MOST_NAMED)
        buffer_printf(&text, "\n  and %zu more, which --json lists", count - MOST_NAMED);
    terminal_print_lines(stdout, buffer_text(&text));
    buffer_free(&text);
}

/* Takes the result of a survey. Damage fails the command, with `consequence` as the message. */
static bool report(const struct invocation *call, json_t *survey, const char *verb,
                   const char *consequence, struct error *err)
{
    json_auto_t *result = survey;
    progress_end();
    if (!result)
        return false;
    const json_t *damage = json_object_get(result, "damage");
    if (call->json || json_array_size(damage) == 0)
        output_result(call, result,
                      "%s %lld databases and %lld snapshots: %s, of which %s was read.", verb,
                      (long long)field_integer(result, "databases"),
                      (long long)field_integer(result, "snapshots"),
                      output_size((uint64_t)field_integer(result, "bytes")).text,
                      output_size((uint64_t)field_integer(result, "read_bytes")).text);
    for (size_t i = 0; !call->json && i < json_array_size(damage); i++)
        print_damage(json_array_get(damage, i));
    fflush(stdout);
    return json_array_size(damage) == 0 ||
           error_set(err, SQLSTATE_DATA_CORRUPTED, "%s", consequence);
}

static bool back_up(const struct invocation *call, struct error *err)
{
    const char *data = data_folder(call, err);
    progress_begin("Backing up");
    return data &&
           report(call,
                  backup_update(data, call->operands[0], option_flag(call, "full"), progress_update,
                                err),
                  "Backed up", "the data is damaged, so the backup was left as it was", err);
}

static bool restore(const struct invocation *call, struct error *err)
{
    const char *data = data_folder(call, err);
    progress_begin("Restoring");
    return data && report(call, backup_restore(call->operands[0], data, progress_update, err),
                          "Restored", "the backup is damaged; all the rest was restored", err);
}

static bool check(const struct invocation *call, struct error *err)
{
    const char *folder = call->operands[0] ? call->operands[0] : data_folder(call, err);
    progress_begin("Checking");
    return folder && report(call, backup_check(folder, progress_update, err), "No damage in",
                            "the folder is damaged", err);
}

static bool collect(const struct invocation *call, struct error *err)
{
    progress_begin("Collecting");
    json_auto_t *result = client_call(call->client, "POST", "/v1/gc", json_object(), err);
    progress_end();
    if (result)
        output_result(call, result, "Freed %s.%s",
                      output_size((uint64_t)field_integer(result, "freed_bytes")).text,
                      field_integer(result, "busy_databases")
                          ? " Some databases were busy, and may have more to free later."
                          : "");
    return result != NULL;
}

const struct command upkeep_commands[] = {
    {
        .name = "backup",
        .operands = "BACKUP",
        .summary = "copy a data folder to a backup folder, or bring that up to date",
        .description = "The server may be running. The backup has every commit that was "
                       "acknowledged before the command began, and the server's accounts, tokens, "
                       "shares, snapshots and keys.\n"
                       "Only what BACKUP lacks is copied. If the command fails or is interrupted, "
                       "the previous backup stays whole.",
        .examples = "brood backup --data /var/lib/brood /mnt/backups/brood",
        .options = OPTIONS({"data", "DIR", "the server's data folder", 0},
                           {"full", NULL, "copy everything again, which mends a damaged backup", 0},
                           JSON_OPTION),
        .kind = COMMAND_LOCAL,
        .run = back_up,
    },
    {
        .name = "restore",
        .operands = "BACKUP",
        .summary = "make a new data folder from a backup",
        .description = "DIR must be missing or empty. `brood serve` on it is then the server that "
                       "was backed up.",
        .examples = "brood restore /mnt/backups/brood --data /var/lib/brood",
        .options = OPTIONS({"data", "DIR", "the data folder to make", 0}, JSON_OPTION),
        .kind = COMMAND_LOCAL,
        .run = restore,
    },
    {
        .name = "check",
        .operands = "[FOLDER]",
        .summary = "verify a data folder or a backup, and name what is damaged",
        .description = "Reads the catalog, and every map, WAL frame and block of every snapshot. "
                       "The server may be running. Nothing is changed.",
        .examples = "brood check --data /var/lib/brood\n"
                    "brood check /mnt/backups/brood",
        .options = OPTIONS({"data", "DIR", "the folder, if FOLDER is not given", 0}, JSON_OPTION),
        .kind = COMMAND_LOCAL,
        .run = check,
    },
    {
        .name = "gc",
        .summary = "give back the disk space that nothing needs any more",
        .description = "The server does this by itself in the background. This does it at once, "
                       "and needs the operator's token.",
        .examples = "brood gc --data /var/lib/brood",
        .run = collect,
    },
    {0},
};
