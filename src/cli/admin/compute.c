/* brood duckling, brood node and brood usage. */
#include "base/field.h"
#include "base/text.h"
#include "cli/admin/rest.h"
#include "cli/commands.h"

#define SIZES     "pulse|standard|jumbo|mega|giga"
#define INSTANCES "/v1/users/{username}/instances"
#define INSTANCE_COLUMNS                                                                           \
    "read_write.instance_size read_write.cooldown_seconds read_scaling.instance_size "             \
    "read_scaling.cooldown_seconds read_scaling.flock_size"

static json_t *list_ducklings(const json_t *reply)
{
    json_t *rows = json_array();
    size_t i, j;
    json_t *account, *duckling;
    json_array_foreach (json_object_get(reply, "accounts"), i, account) {
        json_array_foreach (json_object_get(account, "ducklings"), j, duckling) {
            json_object_set(duckling, "username", json_object_get(account, "username"));
            json_array_append(rows, duckling);
        }
    }
    return rows;
}

/* The route replaces the whole configuration. The size "pulse" cannot keep a cooldown. */
static bool keep_the_rest(struct client *client, json_t *fields, struct error *err)
{
    json_t *config = rest_get(client, INSTANCES, fields, err);
    if (!config)
        return false;
    const char *kind;
    json_t *change;
    json_object_foreach (json_object_get(fields, "config"), kind, change) {
        json_t *present = json_object_get(config, kind);
        if (text_equal(field_text(change, "instance_size"), "pulse"))
            json_object_del(present, "cooldown_seconds");
        json_object_update(present, change);
    }
    json_object_set_new(fields, "config", config);
    return true;
}

const struct command compute_commands[] = {
    {"duckling list", NULL, "list the organization's running ducklings",
     .examples = "brood duckling list",
     REST("GET", "/v1/active_accounts", .columns = "username id type status",
          .tabulate = list_ducklings)},
    {"duckling show", "[USER]", "show how a user's ducklings are sized",
     .examples = "brood duckling show bi_tool",
     REST("GET", INSTANCES, .columns = INSTANCE_COLUMNS)},
    {"duckling set", "[USER]", "size a user's ducklings",
     .description = "What is not named stays as it is.",
     .examples = "brood duckling set bi_tool --replica-size jumbo --flock-size 32",
     .options = OPTIONS({"size", SIZES, "of the read-write duckling", 0},
                        {"cooldown", "TIME", "how long it keeps running when idle", 0},
                        {"replica-size", SIZES, "of each read-scaling duckling", 0},
                        {"replica-cooldown", "TIME", "how long each keeps running when idle", 0},
                        {"flock-size", "N", "the most replicas at once", 0}),
     REST("PUT", INSTANCES, .columns = INSTANCE_COLUMNS, .prepare = keep_the_rest)},
    {"node list", NULL, "list the nodes of a cluster", .examples = "brood node list",
     REST("GET", "/v1/nodes", .list = "nodes",
          .columns = "name status address ducklings joined_ts")},
    {"usage", NULL, "show CPU time, storage and cost by user and day",
     .examples = "brood usage --from 2027-01-01 --to 2027-01-31",
     .options = OPTIONS({"from", "DATE", "the first day", 0}, {"to", "DATE", "the last day", 0}),
     REST("GET", "/v1/usage", .list = "usage",
          .columns = "day username queries cache_hits cpu_seconds stored_bytes cost")},
    {0},
};
