#include <stdio.h>
#include <stdlib.h>

#include "base/field.h"
#include "cli/commands.h"
#include "warehouse/warehouse.h"

static bool recover(const struct invocation *call, struct error *err)
{
    const char *data = option_text(call, "data");
    const char *url =
        field_text_or(call->options, "catalog", data ? NULL : getenv("BROOD_CATALOG"));
    if (!data && !url)
        data = getenv("BROOD_DATA");
    if (!data == !url)
        return error_set(err, SQLSTATE_USAGE,
                         "either option --data or option --catalog is required");
    json_auto_t *minted = warehouse_recover_token(
        data, url, field_text_or(call->options, "organization", FIRST_ORGANIZATION),
        field_text_or(call->options, "user", FIRST_ADMIN), err);
    if (!minted)
        return false;
    if (call->json)
        json_dumpf(minted, stdout, JSON_COMPACT);
    puts(call->json ? "" : field_text(minted, "token"));
    return true;
}

const struct command recover_commands[] = {
    {
        .name = "token recover",
        .summary = "mint a token from the catalog, when the last one is lost",
        .description = "The server may be running or stopped. With --data, the operator's new "
                       "token is also saved as DIR/" ADMIN_TOKEN_FILE ". Older tokens stay valid.",
        .examples = "brood token recover --data data\n"
                    "brood token recover --data data --organization acme --user ann\n"
                    "brood token recover --catalog postgres://brood@db.internal/brood",
        .options = OPTIONS(
            {"data", "DIR", "the server's data folder, or BROOD_DATA", 0},
            {"catalog", "URL", "or the cluster's catalog; BROOD_CATALOG if not given", 0},
            {"organization", "NAME", "the user's organization", 0},
            {"user", "NAME", "whose token it is; the operator's if not given", 0}, JSON_OPTION),
        .kind = COMMAND_LOCAL,
        .run = recover,
    },
    {0},
};
