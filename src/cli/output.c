#include "cli/output.h"

#include <stdlib.h>

#include "base/text.h"
#include "cli/progress.h"
#include "cli/terminal.h"

const struct exit_status exit_statuses[] = {
    {EXIT_SUCCESS, "Success.", {NULL}},
    {EXIT_FAILURE, "The work failed, as for an error in SQL or in a file.", {NULL}},
    {EXIT_USAGE, "The command line is wrong.", {SQLSTATE_USAGE}},
    {3, "The server could not be reached, or the connection was lost.", {"08", "57P"}},
    {4,
     "The token is not valid, or may not do this.",
     {"28", SQLSTATE_INSUFFICIENT_PRIVILEGE, SQLSTATE_READ_ONLY}},
    {0},
};

int output_exit_status(const struct error *err)
{
    for (const struct exit_status *status = exit_statuses; status->meaning; status++) {
        for (const char *const *start = status->sqlstates; *start; start++) {
            if (text_after(err->sqlstate, *start))
                return status->code;
        }
    }
    return EXIT_FAILURE;
}

static void print_json(FILE *out, const json_t *value)
{
    /* In ASCII, so that no control character reaches a terminal. */
    json_dumpf(value, out,
               JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    fputc('\n', out);
}

void output_error(const struct error *err, bool as_json)
{
    progress_end();
    fflush(stdout);
    json_auto_t *object = json_pack("{s:s, s:s, s:s*}", "sqlstate", err->sqlstate, "message",
                                    err->message, "hint", err->hint[0] ? err->hint : NULL);
    if (as_json && object) {
        print_json(stderr, object);
        return;
    }
    fputs("brood: ", stderr);
    terminal_print_lines(stderr, err->message);
    if (err->hint[0]) {
        fputs("hint: ", stderr);
        terminal_print_lines(stderr, err->hint);
    }
}

void output_json(const json_t *value)
{
    progress_end();
    print_json(stdout, value);
}

void output_result(const struct invocation *call, const json_t *result, const char *format, ...)
{
    if (call->json) {
        output_json(result);
        return;
    }
    char sentence[4096];
    va_list arguments;
    va_start(arguments, format);
    text_vwrite(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    progress_end();
    terminal_print_lines(stdout, sentence);
}

struct size_text output_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        amount /= 1024;
    struct size_text size;
    text_write(size.text, sizeof size.text, "%.*f %s", unit > 0, amount, units[unit]);
    return size;
}
