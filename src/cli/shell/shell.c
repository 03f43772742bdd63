#include "cli/shell/shell.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/shell/backslash.h"
#include "cli/shell/local_files.h"
#include "cli/terminal.h"
#include "sql/lexer.h"

#define EXCERPT_BYTES 60

/* For the signal handler. */
static PGcancel *volatile canceller;
static struct client *volatile uploader;
static volatile sig_atomic_t is_running;
static volatile sig_atomic_t was_interrupted;

static void on_interrupt(int signal UNUSED)
{
    int saved = errno;
    char reason[256];
    was_interrupted = true;
    client_interrupt(uploader);
    if (is_running)
        PQcancel(canceller, reason, sizeof reason);
    errno = saved;
}

static void on_notice(void *context UNUSED, const PGresult *notice)
{
    fprintf(stderr, "%s: ", PQresultErrorField(notice, PG_DIAG_SEVERITY));
    terminal_print_lines(stderr, PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

static void learn_database(struct shell *shell)
{
    if (!shell->is_interactive)
        return;
    PGresult *result = PQexec(shell->connection, "SELECT current_database()");
    if (PQntuples(result) == 1) {
        free(shell->database);
        shell->database = text_copy(PQgetvalue(result, 0, 0));
    }
    PQclear(result);
}

bool shell_connect(struct shell *shell, const char *database, struct error *err)
{
    const char *options = option_flag(shell->call, "saas-mode") ? "--saas_mode=true" : "";
    PGconn *connection =
        postgres_connect(shell->call->client, &shell->address, database, options, err);
    if (!connection)
        return false;
    PQfinish(shell->connection);
    shell->connection = connection;
    PQsetNoticeReceiver(connection, on_notice, NULL);
    PQfreeCancel(canceller);
    canceller = PQgetCancel(connection);
    uploader = shell->call->client;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART},
              NULL);
    learn_database(shell);
    return true;
}

void shell_close(struct shell *shell)
{
    signal(SIGINT, SIG_DFL);
    PQfreeCancel(canceller);
    PQfinish(shell->connection);
    free(shell->database);
}

/* Standard input is free only if the SQL came as an argument. */
static void copy_in(struct shell *shell)
{
    if (!shell->call->operands[0] || isatty(STDIN_FILENO)) {
        PQputCopyEnd(shell->connection, "pass the statement as an argument and pipe the data in");
        return;
    }
    char chunk[64 * KIB];
    ssize_t length;
    while ((length = read(STDIN_FILENO, chunk, sizeof chunk)) > 0 && !was_interrupted &&
           PQputCopyData(shell->connection, chunk, (int)length) == 1)
        continue;
    PQputCopyEnd(shell->connection, length == 0 && !was_interrupted ? NULL : "the input was cut");
}

static void copy_out(struct shell *shell)
{
    char *row;
    for (int length; (length = PQgetCopyData(shell->connection, &row, false)) > 0; PQfreemem(row))
        rows_print_raw(row, (size_t)length);
}

struct outcome {
    struct rows rows;
    char tag[64];
    bool has_copied_out;
};

static bool take_result(struct shell *shell, PGresult *result, struct outcome *outcome,
                        struct error *err)
{
    switch (PQresultStatus(result)) {
    case PGRES_SINGLE_TUPLE:
    case PGRES_TUPLES_OK:
        rows_add(&outcome->rows, result);
        return true;
    case PGRES_COMMAND_OK:
        if (!outcome->has_copied_out)
            text_write(outcome->tag, sizeof outcome->tag, "%s", PQcmdStatus(result));
        return true;
    case PGRES_COPY_IN:
        copy_in(shell);
        return true;
    case PGRES_COPY_OUT:
        copy_out(shell);
        return outcome->has_copied_out = true;
    default:
        return postgres_explain(shell->connection, result, err);
    }
}

static void print_summary(const struct shell *shell, const struct outcome *outcome, int64_t time)
{
    struct buffer line = {0};
    uint64_t count = outcome->rows.count;
    bool is_table = shell->style.format == FORMAT_TABLE;
    if (is_table && outcome->rows.has_begun)
        buffer_printf(&line, "%" PRIu64 " row%s", count, count == 1 ? "" : "s");
    else if (is_table || shell->is_interactive)
        buffer_add_text(&line, outcome->tag);
    if (is_table && count > shell->style.most_rows)
        buffer_printf(&line, ", %" PRIu64 " shown; \\rows shows more", shell->style.most_rows);
    if (shell->shows_time)
        buffer_printf(&line, time < SECOND ? "%s(%.1f ms)" : "%s(%.2f s)", line.length ? " " : "",
                      (double)time / (double)(time < SECOND ? MILLISECOND : SECOND));
    if (line.length > 0)
        terminal_print_lines(stdout, buffer_text(&line));
    buffer_free(&line);
}

/* Adds the part of the statement that is at fault to the message, with a caret under it. */
static void point_at_fault(const char *sql, struct error *err)
{
    const char *fault = sql;
    for (uint32_t i = 1; i < err->position && *fault; i++) {
        while ((*++fault & 0xc0) == 0x80)
            continue;
    }
    const char *start = fault;
    while (start > sql && start[-1] != '\n' &&
           (fault - start < EXCERPT_BYTES || (*start & 0xc0) == 0x80))
        start--;
    char excerpt[2 * EXCERPT_BYTES];
    text_write(excerpt, sizeof excerpt, "%.*s", (int)strcspn(start, "\r\n"), start);
    int indent = (int)terminal_add_text(NULL, start, (size_t)(fault - start), SIZE_MAX);
    size_t length = strlen(err->message);
    text_write(err->message + length, sizeof err->message - length, "\n  %s\n  %*s^", excerpt,
               indent, "");
}

static bool execute(struct shell *shell, const char *sql, struct error *err)
{
    PGconn *connection = shell->connection;
    struct outcome outcome = {.rows.style = shell->style};
    int64_t started = clock_steady();
    is_running = true;
    bool ok = (PQsendQuery(connection, sql) && PQsetSingleRowMode(connection)) ||
              postgres_explain(connection, NULL, err);
    for (PGresult *result; (result = PQgetResult(connection)); PQclear(result))
        ok = ok && take_result(shell, result, &outcome, err);
    is_running = false;

    int64_t time = clock_steady() - started;
    rows_finish(&outcome.rows, ok);
    if (ok)
        print_summary(shell, &outcome, time);
    else if (err->position > 0)
        point_at_fault(sql, err);
    fflush(stdout);
    return ok;
}

static bool run_statement(struct shell *shell, struct lexer statement, struct error *err)
{
    char *sql = local_files_upload(shell->call, statement, err);
    bool ok = sql && execute(shell, sql, err);
    free(sql);
    struct token verb = lexer_peek(&statement);
    if (ok && (token_is(verb, "USE") || token_is(verb, "SET") || token_is(verb, "RESET") ||
               token_is(verb, "ROLLBACK") || token_is(verb, "DROP")))
        learn_database(shell);
    return ok;
}

static bool run_next(struct shell *shell, struct lexer *rest, struct error *err)
{
    struct token first = lexer_peek(rest);
    if (!token_is(first, "\\")) {
        struct lexer statement;
        return lexer_accept(rest, ";") || !lexer_next_statement(rest, &statement) ||
               run_statement(shell, statement, err);
    }
    rest->next = strchrnul(first.start, '\n');
    char *line = memory_copy(first.start + 1, (size_t)(rest->next - first.start) - 1);
    struct buffer sql = {0};
    bool ok = backslash_run(shell, line, &sql, err) &&
              (sql.length == 0 || run_statement(shell, lexer_of(sql.data, sql.length), err));
    buffer_free(&sql);
    free(line);
    return ok;
}

bool shell_run(struct shell *shell, const char *text, struct error *err)
{
    struct lexer rest = lexer_of(text, strlen(text));
    was_interrupted = false;
    while (!shell->has_quit && lexer_peek(&rest).kind != TOKEN_END) {
        if (was_interrupted)
            return error_set(err, SQLSTATE_QUERY_CANCELED,
                             "canceling the rest due to user request");
        if (!run_next(shell, &rest, err))
            return false;
    }
    return true;
}

bool shell_is_complete(const char *text)
{
    struct lexer rest = lexer_of(text, strlen(text));
    bool is_complete = true;
    for (struct token token; (token = lexer_next(&rest)).kind != TOKEN_END;) {
        if (is_complete && token_is(token, "\\"))
            rest.next = strchrnul(token.start, '\n');
        else
            is_complete = token_is(token, ";");
    }
    return is_complete;
}
