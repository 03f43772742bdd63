#include "cli/command.h"

#include "base/buffer.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/config.h"

static const struct command_option client_options[] = {
    {"url", "URL", "the server's HTTP address, or BROOD_URL", 0},
    {"token", "TOKEN", "the token to act with; BROOD_TOKEN keeps it out of `ps`", 0},
    {"data", "DIR", "a local server's folder, in place of both, or BROOD_DATA", 0},
    {"ca-cert", "FILE", "a certificate to trust, or BROOD_CA_CERT", 0},
    JSON_OPTION,
};

static const struct command_option help_option = {"help", NULL, "describe this command", 'h'};

const char *option_text(const struct invocation *call, const char *name)
{
    return field_text(call->options, name);
}

bool option_flag(const struct invocation *call, const char *name)
{
    return field_flag(call->options, name);
}

static void add_server_options(struct buffer *options)
{
    size_t count;
    const struct config_help *help = config_help(&count);
    for (size_t i = 0; i < count; i++) {
        struct command_option option = {help[i].flag, help[i].value_name, help[i].text, 0};
        buffer_add(options, &option, sizeof option);
    }
}

struct command_option *command_options(const struct command *command)
{
    struct buffer options = {0};
    for (const struct command_option *own = command->options; own && own->name; own++)
        buffer_add(&options, own, sizeof *own);
    if (command->kind == COMMAND_CLIENT)
        buffer_add(&options, client_options, sizeof client_options);
    if (command->kind == COMMAND_SERVER)
        add_server_options(&options);
    buffer_add(&options, &help_option, sizeof help_option);
    buffer_add(&options, &(struct command_option){0}, sizeof help_option);
    return (struct command_option *)options.data;
}

/* SQL that starts with a comment looks like an option, but has white space in its "name". */
static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] && strcspn(word, " \t\n") >= strcspn(word, "=");
}

/* `*value` is what is attached to the word, as in --format=csv or -dsales, or NULL. */
static const struct command_option *find_option(const struct command_option *options,
                                                const char *word, const char **value)
{
    for (const struct command_option *option = options; option->name; option++) {
        const char *rest = word[1] == '-' ? text_after(word + 2, option->name) : NULL;
        if (rest && (!*rest || *rest == '=')) {
            *value = *rest ? rest + 1 : NULL;
            return option;
        }
        if (word[1] == option->letter) {
            *value = word[2] ? word + 2 : NULL;
            return option;
        }
    }
    return NULL;
}

static bool is_choice(const char *choices, const char *value)
{
    for (const char *choice = choices; choice; choice = text_after(strchrnul(choice, '|'), "|")) {
        const char *rest = text_after(choice, value);
        if (rest == strchrnul(choice, '|'))
            return true;
    }
    return false;
}

/* Moves `*word` on if the value is the next one. */
static bool take_option(struct invocation *call, const struct command_option *options, char ***word,
                        struct error *err)
{
    const char *value;
    const struct command_option *option = find_option(options, **word, &value);
    if (!option)
        return error_set(err, SQLSTATE_USAGE, "unknown option \"%.*s\"", (int)strcspn(**word, "="),
                         **word);
    if (!option->value) {
        json_object_set_new(call->options, option->name, json_true());
        return !value || error_set(err, SQLSTATE_USAGE, "option --%s takes no value", option->name);
    }
    if (!value && !(value = *++*word))
        return error_set(err, SQLSTATE_USAGE, "option --%s needs a value: %s", option->name,
                         option->value);
    if (strchr(option->value, '|') && !is_choice(option->value, value))
        return error_set(err, SQLSTATE_USAGE, "option --%s must be one of %s, not \"%s\"",
                         option->name, option->value, value);
    json_object_set_new(call->options, option->name, json_string_nocheck(value));
    return true;
}

static bool check_operands(const struct invocation *call, struct error *err)
{
    const char *const *operand = call->operands;
    for (const char *name = call->command->operands; name; operand++) {
        const char *end = strchrnul(name, ' ');
        if (!*operand)
            return end[-1] == ']' ||
                   error_set(err, SQLSTATE_USAGE, "%.*s is missing", (int)(end - name), name);
        name = text_after(end, " ");
    }
    return !*operand || error_set(err, SQLSTATE_USAGE, "unexpected argument \"%s\"", *operand);
}

static bool take_words(struct invocation *call, struct error *err)
{
    struct command_option *options = command_options(call->command);
    bool ok = true;
    bool options_ended = false;
    size_t count = 0;
    for (char **word = call->words; ok && *word; word++) {
        if (options_ended || !is_option(*word))
            call->operands[count++] = *word;
        else if (text_equal(*word, "--"))
            options_ended = true;
        else
            ok = take_option(call, options, &word, err);
    }
    free(options);
    call->json = option_flag(call, "json");
    return ok;
}

bool invocation_parse(struct invocation *call, const struct command *command, char **words,
                      struct error *err)
{
    size_t room = command->operands ? strlen(command->operands) : 0;
    bool wants_help = false;
    for (char **word = words; *word; word++, room++)
        wants_help |= text_equal(*word, "--help") || text_equal(*word, "-h");
    *call = (struct invocation){command, words, memory_new(room + 1, sizeof *call->operands),
                                .options = json_object()};
    if (wants_help)
        json_object_set_new(call->options, "help", json_true());
    if (wants_help || command->kind == COMMAND_SERVER ||
        (take_words(call, err) && check_operands(call, err)))
        return true;
    return error_hint(err, "`brood %s --help` describes the command.", command->name);
}

void invocation_free(struct invocation *call)
{
    client_close(call->client);
    json_decref(call->options);
    free(call->operands);
}
