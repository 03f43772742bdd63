#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "load/job.h"

static const struct csv_fault {
    const char *sign; /* in DuckDB's message */
    const char *sqlstate;
    const char *complaint;
    const char *hint;
} csv_faults[] = {
    {"Invalid unicode", SQLSTATE_INVALID_ENCODING, "is not UTF-8 text", ENCODING_HINT},
    {"Expected Number of Columns", SQLSTATE_BAD_COPY_FORMAT,
     "has more or fewer fields than the header",
     "Mend or remove that line, or else set --delimiter or --header."},
    {"unterminated quote", SQLSTATE_BAD_COPY_FORMAT, "has a quote that does not end its field",
     "Inside a quoted field, a quote is written twice."},
    {"Maximum line size", SQLSTATE_PROGRAM_LIMIT, "starts a row that is longer than 2 MB",
     "Look for a quote that is never closed."},
};

static bool explain_csv(struct error *err)
{
    static const char line_label[] = "CSV Error on Line: ";
    static const char text_label[] = "Original Line: ";
    const struct error original = *err;
    const char *line = strstr(original.message, line_label);
    if (!line)
        return false;
    unsigned long long number = strtoull(line + strlen(line_label), NULL, 10);
    const char *text = strstr(line, text_label);
    text = text ? text + strlen(text_label) : "";
    text += strspn(text, "\r\n");
    char excerpt[80];
    text_write(excerpt, sizeof excerpt, "%.*s", (int)strcspn(text, "\r\n"), text);

    /* After a long line, the cause has been cut off the message. */
    struct csv_fault fault = {"", SQLSTATE_BAD_COPY_FORMAT, "is malformed",
                              "Check its quotes, its number of fields and its encoding."};
    for (size_t i = 0; i < COUNT_OF(csv_faults); i++) {
        if (strstr(line, csv_faults[i].sign))
            fault = csv_faults[i];
    }
    error_set(err, fault.sqlstate, "line %llu %s: %s", number, fault.complaint, excerpt);
    error_hint(err, "%s", fault.hint);
    return true;
}

static void cut_at(char *message, const char *text)
{
    char *start = strstr(message, text);
    if (start)
        *start = '\0';
}

void job_explain(const struct job *job, struct error *err)
{
    err->position = 0;
    if (explain_csv(err))
        return;
    char *path = strstr(err->message, job->source.path);
    if (path && job->source.head.length > 0) { /* the user knows the file only by its name */
        const char *name = path + (basename(job->source.path) - job->source.path);
        memmove(path, name, strlen(name) + 1);
    }
    cut_at(err->message, "\nPossible");
    cut_at(err->message, "\nTry ");
    cut_at(err->message, " Try ");

    if (strstr(err->message, PLAN_TOTALS))
        error_hint(err, "Use --totals drop or --totals keep.");
    else if (strstr(err->message, "UTF-8"))
        error_hint(err, ENCODING_HINT);
    else if (error_is(err, SQLSTATE_DUPLICATE_TABLE))
        error_hint(err, "Use --append or --replace.");
}
