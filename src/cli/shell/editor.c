#include "cli/shell/editor.h"

#include <errno.h>
#include <histedit.h>
#include <stdlib.h>
#include <strings.h>
#include <wchar.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "sql/lexer.h"

#define HISTORY_SIZE 2000
#define PROMPT_WIDTH 30

struct editor {
    struct shell *shell;
    EditLine *line;
    History *history;
    char *history_path; /* or NULL */
    struct buffer prompt;
};

/* As in psql: a star inside a transaction, and "!" once it has failed. */
static char *prompt(EditLine *line)
{
    struct editor *editor;
    el_get(line, EL_CLIENTDATA, &editor);
    const char *database = editor->shell->database ? editor->shell->database : "";
    PGTransactionStatusType status = PQtransactionStatus(editor->shell->connection);
    editor->prompt.length = 0;
    terminal_add_text(&editor->prompt, database, strlen(database), PROMPT_WIDTH);
    buffer_printf(&editor->prompt, "%s> ",
                  status == PQTRANS_INTRANS   ? "*"
                  : status == PQTRANS_INERROR ? "!"
                                              : "");
    return buffer_text(&editor->prompt);
}

/* What newcomers type. Returns `text` if it is none of those. */
static const char *translate(const char *text)
{
    struct lexer lexer = lexer_of(text, strlen(text));
    struct token word = lexer_next(&lexer);
    lexer_accept(&lexer, ";");
    if (lexer_peek(&lexer).kind != TOKEN_END)
        return text;
    if (token_is(word, "EXIT") || token_is(word, "QUIT"))
        return "\\q";
    return token_is(word, "HELP") ? "\\?" : text;
}

/* A statement is edited as a whole, so Enter only breaks the line until it is complete. The keys
 * that these functions push are bound in open_line(). */
static unsigned char on_enter(EditLine *line, wint_t key UNUSED)
{
    const LineInfo *info = el_line(line);
    char *text = memory_copy(info->buffer, (size_t)(info->lastchar - info->buffer));
    bool is_complete = shell_is_complete(translate(text));
    free(text);
    if (is_complete) {
        el_push(line, "\030r");
        return CC_NORM;
    }
    return el_insertstr(line, "\n") == 0 ? CC_REFRESH : CC_ERROR;
}

static unsigned char on_up(EditLine *line, wint_t key UNUSED)
{
    const LineInfoW *info = el_wline(line);
    bool has_line_above = wmemchr(info->buffer, '\n', (size_t)(info->cursor - info->buffer));
    el_push(line, has_line_above ? "\030p" : "\020");
    return CC_NORM;
}

static unsigned char on_down(EditLine *line, wint_t key UNUSED)
{
    const LineInfoW *info = el_wline(line);
    bool has_line_below = wmemchr(info->cursor, '\n', (size_t)(info->lastchar - info->cursor));
    el_push(line, has_line_below ? "\030n" : "\016");
    return CC_NORM;
}

static void open_line(struct editor *editor)
{
    static const char *const bindings[][2] = {
        {"^J", "brood-enter"},
        {"^M", "brood-enter"},
        {"^Xr", "ed-newline"},
        {"\\e[A", "brood-up"},
        {"\\eOA", "brood-up"},
        {"^Xp", "ed-prev-line"},
        {"\\e[B", "brood-down"},
        {"\\eOB", "brood-down"},
        {"^Xn", "ed-next-line"},
        {"^I", "ed-insert"},
        {"^R", "em-inc-search-prev"},
        {"^W", "ed-delete-prev-word"},
        {"\\e[1~", "ed-move-to-beg"},
        {"\\e[4~", "ed-move-to-end"},
        {"\\e[3~", "ed-delete-next-char"},
        {"\\e[1;5D", "ed-prev-word"},
        {"\\e[1;5C", "em-next-word"},
    };
    EditLine *line = editor->line = el_init("brood", stdin, stdout, stderr);
    el_set(line, EL_CLIENTDATA, editor);
    el_set(line, EL_EDITOR, "emacs");
    el_set(line, EL_SIGNAL, 1);
    el_set(line, EL_PROMPT, prompt);
    el_set(line, EL_HIST, history, editor->history);
    el_wset(line, EL_ADDFN, L"brood-enter", L"run the statement, or break the line", on_enter);
    el_wset(line, EL_ADDFN, L"brood-up", L"go up a line, or back in the history", on_up);
    el_wset(line, EL_ADDFN, L"brood-down", L"go down a line, or on in the history", on_down);
    for (size_t i = 0; i < COUNT_OF(bindings); i++)
        el_set(line, EL_BIND, bindings[i][0], bindings[i][1], NULL);
}

static History *read_history(const char *path)
{
    HistEvent event;
    History *entries = history_init();
    history(entries, &event, H_SETSIZE, HISTORY_SIZE);
    history(entries, &event, H_SETUNIQUE, 1);
    if (path)
        history(entries, &event, H_LOAD, path);
    return entries;
}

/* A token, or a share's URL, which can be all that it takes to read the share. */
static bool holds_secret(const char *text)
{
    return strstr(text, "brood_") || strcasestr(text, "md:_share/") ||
           strcasestr(text, "password") || strcasestr(text, "secret");
}

/* The file is read afresh, so that shells side by side keep each other's entries. libedit gives it
 * mode 0600 before writing. */
static void remember(struct editor *editor, const char *text)
{
    HistEvent event;
    history(editor->history, &event, H_ENTER, text);
    if (!editor->history_path || text[0] == ' ' || holds_secret(text))
        return;
    History *saved = read_history(editor->history_path);
    history(saved, &event, H_ENTER, text);
    history(saved, &event, H_SAVE, editor->history_path);
    history_end(saved);
}

static bool run_entry(struct editor *editor, const char *text, struct error *err)
{
    struct shell *shell = editor->shell;
    remember(editor, text);
    if (!shell_run(shell, translate(text), err))
        output_error(err, false);
    if (PQstatus(shell->connection) == CONNECTION_OK)
        return true;
    if (!postgres_find(shell->call->client, option_text(shell->call, "pg"), &shell->address, err) ||
        !shell_connect(shell, shell->database, err))
        return false;
    fputs("Connected again, in a new session: no transaction, settings or temp tables.\n", stderr);
    return true;
}

bool editor_run(struct shell *shell, struct error *err)
{
    struct editor editor = {.shell = shell};
    if (getenv("HOME"))
        editor.history_path = text_format("%s/.brood_history", getenv("HOME"));
    editor.history = read_history(editor.history_path);
    open_line(&editor);
    puts("Brood " BROOD_VERSION ". End statements with a semicolon. \\? is help, and \\q quits.");

    bool ok = true;
    while (ok && !shell->has_quit) {
        int length;
        const char *typed = el_gets(editor.line, &length);
        if (!typed) { /* Ctrl-C drops the entry, and Ctrl-D ends the input */
            shell->has_quit = length == 0 || errno != EINTR;
            putchar('\n');
        } else if (typed[strspn(typed, " \t\n")]) {
            char *text = memory_copy(typed, strlen(typed) - 1);
            ok = run_entry(&editor, text, err);
            free(text);
        }
    }
    el_end(editor.line);
    history_end(editor.history);
    free(editor.history_path);
    buffer_free(&editor.prompt);
    return ok;
}
