#include "cli/load.h"

#include <inttypes.h>
#include <string.h>

#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "sql/lexer.h"

char *load_upload(const struct invocation *call, const char *file, struct error *err)
{
    progress_begin("Uploading %s", basename(file));
    return client_upload(call->client, file, err);
}

static void print_notes(const json_t *notes)
{
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const char *note = field_item(notes, i);
        fputs("note: ", stderr);
        terminal_print_lines(stderr, note ? note : "");
    }
}

json_t *load_file(const struct invocation *call, const char *file, const char *route,
                  json_t *request, struct error *err)
{
    char *path = load_upload(call, file, err);
    if (!path) {
        json_decref(request);
        return NULL;
    }
    json_object_set_new(request, "path", json_string(path));
    free(path);
    static const struct command_option reading[] = {READING_OPTIONS};
    for (size_t i = 0; i < COUNT_OF(reading); i++)
        json_object_set(request, reading[i].name, json_object_get(call->options, reading[i].name));

    progress_begin("Reading %s", basename(file));
    json_t *reply = client_call(call->client, "POST", route, request, err);
    progress_end();
    if (!call->json || !field_is_set(reply, "table"))
        print_notes(json_object_get(reply, "notes"));
    return reply;
}

/* A part with a dot in it is quoted, as in SQL. Returns what follows it, or NULL if it is bad. */
static const char *add_part(json_t *parts, const char *text)
{
    struct lexer lexer = lexer_of(text, strlen(text));
    struct token token = lexer_next(&lexer);
    if (token.kind != TOKEN_QUOTED)
        token = (struct token){TOKEN_WORD, text, strcspn(text, ".")};
    char *part = token_value(token);
    bool ok = *part && json_array_append_new(parts, json_string(part)) == 0;
    free(part);
    return ok ? token.start + token.length : NULL;
}

static bool add_destination(json_t *request, const char *text, struct error *err)
{
    json_auto_t *parts = json_array();
    const char *rest = add_part(parts, text);
    while (rest && *rest == '.')
        rest = add_part(parts, rest + 1);
    size_t count = json_array_size(parts);
    if (!rest || *rest || count > 3)
        return error_set(err, SQLSTATE_USAGE, "\"%s\" is not [DB.[SCHEMA.]]TABLE", text);
    json_object_set(request, "table", json_array_get(parts, count - 1));
    if (count > 1)
        json_object_set(request, "database", json_array_get(parts, 0));
    if (count > 2)
        json_object_set(request, "schema", json_array_get(parts, 1));
    return true;
}

static void print_columns(const json_t *columns)
{
    struct table *table = table_new(false);
    table_add_column(table, "column", false);
    table_add_column(table, "type", false);
    for (size_t i = 0; i < json_array_size(columns); i++) {
        table_add_cell(table, field_text_or(json_array_get(columns, i), "name", ""));
        table_add_cell(table, field_text_or(json_array_get(columns, i), "type", ""));
    }
    table_finish(table);
}

static bool load(const struct invocation *call, struct error *err)
{
    bool appends = option_flag(call, "append");
    bool replaces = option_flag(call, "replace");
    if (appends && replaces)
        return error_set(err, SQLSTATE_USAGE, "--append and --replace cannot be used together");
    json_auto_t *request = json_pack("{s:s}", "mode",
                                     appends    ? "append"
                                     : replaces ? "replace"
                                                : "create");
    json_auto_t *reply =
        add_destination(request, call->operands[1], err)
            ? load_file(call, call->operands[0], "/v1/uploads/load", json_incref(request), err)
            : NULL;
    if (!reply)
        return false;
    if (!call->json && !appends)
        print_columns(json_object_get(reply, "columns"));
    int64_t count = field_integer(reply, "row_count");
    output_result(call, reply, "Loaded %" PRId64 " row%s into %s.", count, count == 1 ? "" : "s",
                  call->operands[1]);
    return true;
}

const struct command load_commands[] = {
    {
        .name = "load",
        .operands = "FILE [DB.]TABLE",
        .summary = "load a CSV, TSV, JSON, JSON Lines or Parquet file into a table",
        .description =
            "The file may be gzipped, and \"-\" is standard input. It is loaded whole or not at "
            "all. Every value is checked against its column's type, and where a file can be read "
            "in two ways, the message names the option that settles it.",
        .examples = "brood load orders.csv orders\n"
                    "brood load events.jsonl.gz shop.events --append\n"
                    "brood load export.csv shop.orders --replace --dates dmy --encoding cp1252",
        .options = OPTIONS({"append", NULL, "add to the table, matching columns by name", 0},
                           {"replace", NULL, "replace the table if it exists", 0}, READING_OPTIONS),
        .run = load,
    },
    {0},
};
