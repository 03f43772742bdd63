#include "cli/completion.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "cli/commands.h"

/* Every script has the same function, _brood_words, which maps what has been typed to the words
 * that may follow: "" to the commands, a noun to its verbs, a command to its options, and a command
 * with an option to its choices. Where it has no answer, the shell completes file names. */
struct shell {
    const char *name;
    const char *opening;
    const char *before_key, *before_words, *after_words;
    const char *closing;
};

#define POSIX_CASES "    '", "') echo '", "' ;;\n"

static const struct shell shells[] = {
    {"bash", "_brood_words() {\n  case $1 in\n", POSIX_CASES,
     "  esac\n}\n"
     "_brood() {\n"
     "  local word=${COMP_WORDS[COMP_CWORD]} key=${COMP_WORDS[*]:1:COMP_CWORD>2?2:COMP_CWORD-1}\n"
     "  [[ $(_brood_words \"$key\") ]] || key=${COMP_WORDS[1]}\n"
     "  if [[ $word != -* && $(_brood_words \"$key\") == -* ]]; then\n"
     "    key+=\" ${COMP_WORDS[COMP_CWORD-1]}\"\n"
     "  fi\n"
     "  mapfile -t COMPREPLY < <(compgen -W \"$(_brood_words \"$key\")\" -- \"$word\")\n"
     "}\n"
     "complete -o default -F _brood brood\n"},
    {"zsh", "#compdef brood\n_brood_words() {\n  case $1 in\n", POSIX_CASES,
     "  esac\n}\n"
     "_brood() {\n"
     "  local key=\"${words[2,$((CURRENT > 3 ? 3 : CURRENT - 1))]}\"\n"
     "  [[ -n $(_brood_words \"$key\") ]] || key=$words[2]\n"
     "  if [[ $PREFIX != -* && $(_brood_words \"$key\") == -* ]]; then\n"
     "    key+=\" $words[CURRENT-1]\"\n"
     "  fi\n"
     "  compadd -- $(_brood_words \"$key\") || _files\n"
     "}\n"
     "if [[ $funcstack[1] == _brood ]]; then _brood; else compdef _brood brood; fi\n"},
    {"fish", "function _brood_words\n  switch \"$argv\"\n", "    case '",
     "'; string split -n ' ' -- '", "'\n",
     "  end\nend\n"
     "function _brood\n"
     "  set -l typed (commandline -opc)\n"
     "  set -l word (commandline -ct)\n"
     "  set -l key $typed[2..3]\n"
     "  count (_brood_words $key) >/dev/null; or set key $typed[2]\n"
     "  if not string match -q -- '-*' \"$word\"; and string match -q -- '-*' (_brood_words $key)\n"
     "    set -a key $typed[-1]\n"
     "  end\n"
     "  _brood_words $key | string match -e ''; or __fish_complete_path \"$word\"\n"
     "end\n"
     "complete -c brood -f -a '(_brood)'\n"},
};

static void add_word(json_t *table, const char *key, const char *prefix, const char *word,
                     size_t length)
{
    if (!json_object_get(table, key))
        json_object_set_new(table, key, json_object());
    char *text = text_format("%s%.*s", prefix, (int)length, word);
    json_object_set_new(json_object_get(table, key), text, json_null());
    free(text);
}

static void add_choices(json_t *table, const struct command *command,
                        const struct command_option *option)
{
    char *key = text_format("%s --%s", command->name, option->name);
    for (const char *choice = option->value; choice;
         choice = text_after(strchrnul(choice, '|'), "|"))
        add_word(table, key, "", choice, strcspn(choice, "|"));
    free(key);
}

static void add_command(json_t *table, const struct command *command)
{
    char noun[32];
    text_write(noun, sizeof noun, "%.*s", (int)strcspn(command->name, " "), command->name);
    add_word(table, "", "", noun, strlen(noun));
    const char *verb = command_verb(command, noun);
    if (*verb)
        add_word(table, noun, "", verb, strlen(verb));

    struct command_option *options = command_options(command);
    for (const struct command_option *option = options; option->name; option++) {
        add_word(table, command->name, "--", option->name, strlen(option->name));
        if (option->value && strchr(option->value, '|'))
            add_choices(table, command, option);
    }
    free(options);
}

static void print_script(const struct shell *shell)
{
    json_auto_t *table = json_object();
    const struct command *command;
    for (size_t i = 0; (command = command_at(i)); i++)
        add_command(table, command);

    fputs(shell->opening, stdout);
    const char *key, *word;
    json_t *words, *nothing;
    json_object_foreach (table, key, words) {
        printf("%s%s%s", shell->before_key, key, shell->before_words);
        json_object_foreach (words, word, nothing)
            printf("%s ", word);
        fputs(shell->after_words, stdout);
    }
    fputs(shell->closing, stdout);
}

bool completion_print(const struct invocation *call, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        if (text_equal(shells[i].name, call->operands[0])) {
            print_script(&shells[i]);
            return true;
        }
    }
    return error_set(err, SQLSTATE_USAGE, "the shell must be bash, zsh or fish, not \"%s\"",
                     call->operands[0]);
}
