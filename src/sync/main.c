/* brood-sync: the worker process of one run. See sync/job.h. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "sandbox/sandbox.h"
#include "sync/bucket.h"

static bool run(struct job *job, struct error *err)
{
    if (text_equal(field_text(job->connection, "type"), "s3"))
        return bucket_run(job, err);
    if (text_equal(job->kind, "connection"))
        return connection_check(job, err);
    return text_equal(job->kind, "dataset") ? dataset_pull(job, err) : target_push(job, err);
}

static void report_failure(const struct error *err)
{
    char message[sizeof err->message + sizeof err->hint + 2];
    text_write(message, sizeof message, "%s%s%s", err->message, *err->hint ? ". " : "", err->hint);
    job_report(json_pack("{s:s?, s:s}", "sqlstate", err->sqlstate, "message",
                         text_is_utf8(message, strlen(message))
                             ? message
                             : "the other side reported an error that is not UTF-8"));
}

int main(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    json_auto_t *order = json_loadf(stdin, 0, NULL);
    if (!order)
        return 1;
    rlim_t most_file_bytes = (rlim_t)field_integer(order, "most_file_bytes");
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){most_file_bytes, most_file_bytes});
    json_auto_t *notes = json_array();
    json_auto_t *outcome = json_object();
    struct job job = {
        .id = field_text(order, "id"),
        .kind = field_text(order, "kind"),
        .settings = json_object_get(order, "settings"),
        .connection = json_object_get(order, "connection"),
        .endpoints = json_object_get(order, "endpoints"),
        .token = field_text(order, "token"),
        .allow = field_text(order, "allow"),
        .authorities = field_text(order, "authorities"),
        .is_full = field_flag(order, "is_full"),
        .notes = notes,
        .outcome = outcome,
    };
    struct error err;
    if ((field_flag(order, "no_sandbox") || sandbox_enter_as_client(job.authorities, &err)) &&
        run(&job, &err))
        job_report(json_pack("{s:I, s:O, s:O}", "rows", (json_int_t)job.rows, "notes", notes,
                             "outcome", outcome));
    else
        report_failure(&err);
    _exit(0); /* what libraries do at exit may need more than the sandbox allows */
}
