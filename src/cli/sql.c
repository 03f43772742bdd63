#include <errno.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/field.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/load.h"
#include "cli/shell/editor.h"

#define SHOWN_ROWS 200

static bool read_script(struct buffer *script, struct error *err)
{
    ssize_t length;
    while ((length = read(STDIN_FILENO, buffer_reserve(script, MIB), MIB)) > 0)
        script->length += (size_t)length;
    if (length < 0)
        return error_set_errno(err, errno, "could not read standard input");
    if (strlen(buffer_text(script)) != script->length)
        return error_set(err, SQLSTATE_INVALID_ENCODING,
                         "the script holds a NUL byte, so it is not UTF-8 text");
    if (text_after(script->data, BYTE_ORDER_MARK))
        buffer_consume(script, strlen(BYTE_ORDER_MARK));
    return true;
}

static bool run_script(struct shell *shell, const char *text, struct error *err)
{
    if (!shell_run(shell, text, err))
        return false;
    if (PQtransactionStatus(shell->connection) == PQTRANS_IDLE)
        return true;
    error_set(err, SQLSTATE_ACTIVE_TRANSACTION,
              "the SQL left a transaction open, so it was rolled back");
    return error_hint(err, "End it with COMMIT.");
}

static bool sql(const struct invocation *call, struct error *err)
{
    const char *text = call->operands[0];
    struct shell shell = {.call = call, .is_interactive = !text && isatty(STDIN_FILENO)};
    shell.shows_time = shell.is_interactive;
    shell.style.most_rows = shell.is_interactive ? SHOWN_ROWS : UINT64_MAX;
    shell.style.for_spreadsheet = option_flag(call, "spreadsheet");
    shell.style.format = shell.style.for_spreadsheet ? FORMAT_CSV : FORMAT_TABLE;
    rows_set_format(&shell.style, call->json ? "json" : option_text(call, "format"));

    struct buffer script = {0};
    bool ok = (text || shell.is_interactive || read_script(&script, err)) &&
              postgres_find(call->client, option_text(call, "pg"), &shell.address, err) &&
              shell_connect(&shell, option_text(call, "database"), err) &&
              (shell.is_interactive ? editor_run(&shell, err)
                                    : run_script(&shell, text ? text : buffer_text(&script), err));
    shell_close(&shell);
    buffer_free(&script);
    return ok;
}

const struct command sql_commands[] = {
    {
        .name = "sql",
        .operands = "[SQL]",
        .summary = "run SQL, or open a shell",
        .description =
            "Runs SQL, or else standard input, statement by statement, and stops at the first "
            "error. At a terminal it opens a shell, in which \\? is help.\n"
            "A local file named in FROM is uploaded, and read as `brood load` reads it, with the "
            "same options.",
        .examples = "brood sql -d flights\n"
                    "brood sql \"CREATE TABLE orders AS FROM 'orders.csv'\"\n"
                    "brood sql --format csv 'FROM orders' > orders.csv\n"
                    "brood sql < nightly.sql",
        .options =
            OPTIONS({"database", "DB", "the database to start in", 'd'},
                    {"format", "table|csv|json", "how rows are printed (table)", 0},
                    {"spreadsheet", NULL, "print CSV in which no text is taken for a formula", 0},
                    {"saas-mode", NULL, "refuse files, and all but harmless settings", 0},
                    {"pg", "HOST:PORT", "the Postgres port, if the server is behind NAT", 0},
                    READING_OPTIONS),
        .run = sql,
    },
    {0},
};
