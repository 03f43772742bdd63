#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "config/config.h"
#include "gateway/gateway.h"

int command_serve(char **arguments)
{
    if (text_equal(arguments[0], "--help")) {
        puts("Usage: brood serve --data DIR [OPTION]...\n\n"
             "Runs the server. Each option is also a key of the config file, and a variable such\n"
             "as BROOD_MAX_UPLOAD.\n");
        config_print_help(stdout);
        return EXIT_SUCCESS;
    }

    struct config config;
    struct error err;
    int status = EXIT_SUCCESS;
    if (!config_load(&config, arguments, &err))
        status = report(&err, EXIT_USAGE);
    else if (!gateway_run(&config, &err))
        status = report(&err, EXIT_FAILURE);
    config_free(&config);
    return status;
}
