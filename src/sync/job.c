#include "sync/job.h"

#include <stdio.h>

#include "base/clock.h"

#define REPORT_PERIOD (500 * MILLISECOND)

void job_report(json_t *message)
{
    json_dumpf(message, stdout, JSON_COMPACT);
    putchar('\n');
    fflush(stdout);
    json_decref(message);
}

void job_advance(struct job *job, int64_t rows)
{
    job->rows += rows;
    if (clock_steady() - job->reported_at < REPORT_PERIOD)
        return;
    job->reported_at = clock_steady();
    job_report(json_pack("{s:I}", "rows", (json_int_t)job->rows));
}

void job_note(struct job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(job->notes, json_vsprintf(format, arguments));
    va_end(arguments);
}
