#include "cli/shell/backslash.h"

#include "base/text.h"

#define LIST_TABLES                                                                                \
    "SELECT table_schema AS schema, table_name AS name, lower(table_type) AS type "                \
    "FROM information_schema.tables WHERE table_catalog = current_database() "                     \
    "AND table_schema NOT IN ('pg_catalog', 'information_schema') ORDER BY ALL"

static bool print_help(struct shell *shell, const char *argument);

static bool quit(struct shell *shell, const char *argument UNUSED)
{
    return shell->has_quit = true;
}

static bool toggle(bool *setting, const char *name, const char *argument)
{
    if (!*argument)
        *setting = !*setting;
    else if (!text_to_bool(argument, setting))
        return false;
    fprintf(stderr, "%s is %s.\n", name, *setting ? "on" : "off");
    return true;
}

static bool set_timing(struct shell *shell, const char *argument)
{
    return toggle(&shell->shows_time, "Timing", argument);
}

static bool set_expanded(struct shell *shell, const char *argument)
{
    return toggle(&shell->style.expanded, "A field a line", argument);
}

static bool set_format(struct shell *shell, const char *argument)
{
    return rows_set_format(&shell->style, argument);
}

static bool set_rows(struct shell *shell, const char *argument)
{
    int64_t count = INT64_MAX;
    if (!text_equal(argument, "all") && (!text_to_integer(argument, &count) || count < 1))
        return false;
    shell->style.most_rows = (uint64_t)count;
    return true;
}

static const struct backslash {
    const char *name;
    const char *argument;
    const char *help;
    const char *sql_alone;  /* what it stands for without an argument */
    const char *sql_before; /* and what comes before one */
    bool (*run)(struct shell *shell, const char *argument); /* false for a wrong argument */
} backslashes[] = {
    {"l", "", "list databases", .sql_alone = "SHOW ALL DATABASES"},
    {"c", "DATABASE", "use another database", .sql_before = "USE "},
    {"d", "[TABLE]", "describe a table, or list them", LIST_TABLES, .sql_before = "DESCRIBE "},
    {"dt", "", "list tables and views", .sql_alone = LIST_TABLES},
    {"shares", "", "list your shares", .sql_alone = "LIST SHARES"},
    {"format", "table|csv|json", "choose how rows are printed", .run = set_format},
    {"rows", "N|all", "choose how many rows a table shows", .run = set_rows},
    {"x", "[on|off]", "show a field a line", .run = set_expanded},
    {"timing", "[on|off]", "show how long each statement took", .run = set_timing},
    {"?", "", "show this", .run = print_help},
    {"q", "", "quit", .run = quit},
};

static bool print_help(struct shell *shell UNUSED, const char *argument UNUSED)
{
    for (size_t i = 0; i < COUNT_OF(backslashes); i++)
        printf("  \\%-7s %-15s %s\n", backslashes[i].name, backslashes[i].argument,
               backslashes[i].help);
    puts(
        "\nA statement runs once it ends with a semicolon. Ctrl-C cancels it, and Ctrl-R searches\n"
        "the history. A local file can be queried by its name: FROM 'orders.csv';");
    return true;
}

static bool run(const struct backslash *command, struct shell *shell, const char *argument,
                struct buffer *sql, struct error *err)
{
    const char *start = *argument ? command->sql_before : command->sql_alone;
    if (start)
        buffer_printf(sql, "%s%s", start, argument);
    return start || (command->run && command->run(shell, argument)) ||
           error_set(err, SQLSTATE_SYNTAX_ERROR, "usage: \\%s %s", command->name,
                     command->argument);
}

bool backslash_run(struct shell *shell, char *line, struct buffer *sql, struct error *err)
{
    for (size_t length = strlen(line); length > 0 && strchr("; \t\r", line[length - 1]);)
        line[--length] = '\0';
    const char *name = strsep(&line, " \t");
    const char *argument = line ? line + strspn(line, " \t") : "";
    for (size_t i = 0; i < COUNT_OF(backslashes); i++) {
        if (text_equal(backslashes[i].name, name))
            return run(&backslashes[i], shell, argument, sql, err);
    }
    error_set(err, SQLSTATE_SYNTAX_ERROR, "unknown command \\%s", name);
    return error_hint(err, "\\? lists the commands.");
}
