/* The operator's commands for a server's data: backup, restore, check and gc. */
#include <stdlib.h>

#include "backup/backup.h"
#include "base/buffer.h"
#include "base/field.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/terminal.h"
#include "config/config.h"

#define MOST_NAMED 5 /* snapshots, for one problem */

/* clang-format off */
#define CLUSTER_OPTIONS \
    {"catalog", "URL", "or the cluster's catalog", 0}, \
    {"store", "URL", "and its store", 0}, \
    {"config", "FILE", "or its nodes' file of options", 0}
/* clang-format on */

/* A cluster is configured as its nodes are, so the same variables name it. */
static bool configure(const struct invocation *call, struct config *config, struct error *err)
{
    static char *const passed[] = {"--catalog", "--store", "--config"};
    char *flags[2 * COUNT_OF(passed) + 3] = {"--data=", "--store-cache=256MB"};
    size_t count = 2;
    for (size_t i = 0; i < COUNT_OF(passed); i++) {
        const char *value = option_text(call, passed[i] + strlen("--"));
        if (value) {
            flags[count++] = passed[i];
            flags[count++] = (char *)value;
        }
    }
    return config_load(config, flags, err);
}

/* `path` is what the command was given, or NULL. Call config_free() even after a failure. */
static bool find_home(const struct invocation *call, const char *path, struct config *config,
                      struct home *home, struct error *err)
{
    *config = (struct config){0};
    *home = (struct home){path ? path : option_text(call, "data"), config};
    if (home->path)
        return !(option_text(call, "catalog") || option_text(call, "store")) ||
               error_set(err, SQLSTATE_USAGE, "cannot use both a folder and a cluster");
    return configure(call, config, err) &&
           (config->catalog || (home->path = getenv("BROOD_DATA")) ||
            error_set(err, SQLSTATE_USAGE, "option --data is required, or --catalog and --store"));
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
    struct config config;
    struct home home;
    progress_begin("Backing up");
    bool ok = find_home(call, NULL, &config, &home, err) &&
              report(call,
                     backup_update(home, call->operands[0], option_flag(call, "full"),
                                   progress_update, err),
                     "Backed up", "the data is damaged, so the backup was left as it was", err);
    config_free(&config);
    return ok;
}

static bool restore(const struct invocation *call, struct error *err)
{
    struct config config;
    struct home home;
    progress_begin("Restoring");
    bool ok = find_home(call, NULL, &config, &home, err) &&
              report(call, backup_restore(call->operands[0], home, progress_update, err),
                     "Restored", "the backup is damaged; all the rest was restored", err);
    config_free(&config);
    return ok;
}

static bool check(const struct invocation *call, struct error *err)
{
    struct config config;
    struct home home;
    progress_begin("Checking");
    bool ok = find_home(call, call->operands[0], &config, &home, err) &&
              report(call, backup_check(home, progress_update, err), "No damage in",
                     home.path ? "the folder is damaged" : "the cluster's data is damaged", err);
    config_free(&config);
    return ok;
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
        .summary = "copy a server's data to a backup folder, or bring that up to date",
        .description = "The server may be running. The backup has every commit that was "
                       "acknowledged before the command began, and the server's accounts, tokens, "
                       "shares, snapshots and keys.\n"
                       "Only what BACKUP lacks is copied. If the command fails or is interrupted, "
                       "the previous backup stays whole.",
        .examples =
            "brood backup --data /var/lib/brood /mnt/backups/brood\n"
            "brood backup --catalog postgres://db/brood --store s3://lake/brood /mnt/backups/brood",
        .options = OPTIONS({"data", "DIR", "the server's data folder", 0}, CLUSTER_OPTIONS,
                           {"full", NULL, "copy everything again, which mends a damaged backup", 0},
                           JSON_OPTION),
        .kind = COMMAND_LOCAL,
        .run = back_up,
    },
    {
        .name = "restore",
        .operands = "BACKUP",
        .summary = "make a new data folder or cluster from a backup",
        .description = "DIR must be missing or empty. `brood serve` on it is then the server that "
                       "was backed up.\n"
                       "A cluster must be one that no node has started on. BACKUP may also be a "
                       "data folder, which moves that server to the cluster.",
        .examples =
            "brood restore /mnt/backups/brood --data /var/lib/brood\n"
            "brood restore /var/lib/brood --catalog postgres://db/brood --store s3://lake/brood",
        .options =
            OPTIONS({"data", "DIR", "the data folder to make", 0}, CLUSTER_OPTIONS, JSON_OPTION),
        .kind = COMMAND_LOCAL,
        .run = restore,
    },
    {
        .name = "check",
        .operands = "[FOLDER]",
        .summary = "verify a server's data or a backup, and name what is damaged",
        .description = "Reads the catalog, and every map, WAL frame and block of every snapshot. "
                       "The server may be running. Nothing is changed.",
        .examples = "brood check --data /var/lib/brood\n"
                    "brood check /mnt/backups/brood",
        .options = OPTIONS({"data", "DIR", "the folder, if FOLDER is not given", 0},
                           CLUSTER_OPTIONS, JSON_OPTION),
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
