#include "base/text.h"
#include "cli/commands.h"
#include "config/config.h"
#include "gateway/gateway.h"

static bool serve(const struct invocation *call, struct error *err)
{
    struct config config;
    bool ok = config_load(&config, call->words, err);
    if (!ok)
        text_write(err->sqlstate, sizeof err->sqlstate, SQLSTATE_USAGE);
    ok = ok && gateway_run(&config, err);
    config_free(&config);
    return ok;
}

const struct command serve_commands[] = {
    {
        .name = "serve",
        .summary = "run the server",
        .description = "Each option is also a key of the config file, and a variable such as "
                       "BROOD_MAX_UPLOAD.",
        .examples = "brood serve --data data\n"
                    "brood serve --data /var/lib/brood --pg 0.0.0.0:5433 --http 0.0.0.0:8433",
        .kind = COMMAND_SERVER,
        .run = serve,
    },
    {0},
};
