#include "cli/commands.h"

#include "base/text.h"

static const struct command *const groups[] = {
    serve_commands,    demo_commands,    sql_commands,     load_commands,
    transfer_commands, people_commands,  recover_commands, share_commands,
    sync_commands,     compute_commands, upkeep_commands,  manual_commands,
};

const struct command *command_at(size_t index)
{
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        for (const struct command *command = groups[i]; command->name; command++) {
            if (index-- == 0)
                return command;
        }
    }
    return NULL;
}

const char *command_verb(const struct command *command, const char *noun)
{
    const char *rest = text_after(command->name, noun);
    return !rest || !*rest ? rest : text_after(rest, " ");
}
