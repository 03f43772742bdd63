#include "load/load.h"

#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
#include "load/job.h"
#include "sql/quote.h"

/* `choices` has a space on either side of each. */
static bool check_choice(const char *name, const char *value, const char *choices,
                         struct error *err)
{
    char *word = text_format(" %s ", value ? value : "");
    bool ok = !value || (!strchr(value, ' ') && strstr(choices, word));
    free(word);
    return ok || error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                           "field \"%s\" must be one of [%s], not \"%s\"", name, choices, value);
}

static bool check_options(const struct load_options *options, struct error *err)
{
    return check_choice("mode", options->mode, " create append replace ", err) &&
           check_choice("dates", options->dates, " dmy mdy ", err) &&
           check_choice("decimal", options->decimal, " point comma ", err) &&
           check_choice("totals", options->totals, " keep drop ", err) &&
           check_choice("types", options->types, " detect text ", err);
}

/* The caller frees it. */
static char *table_sql(const struct load_options *options)
{
    struct buffer sql = {0};
    if (options->schema) {
        sql_add_name(&sql, options->schema);
        buffer_add_text(&sql, ".");
    }
    sql_add_name(&sql, options->table);
    return buffer_text(&sql);
}

/* Without a header, the file's columns are the table's, in order. */
static bool aim_at_table(struct job *job, const char *table, struct error *err)
{
    json_auto_t *targets = job_describe(job, table, err);
    bool by_position = job->plan.is_delimited && job->layout.header_line == 0;
    for (size_t i = 0; i < job->plan.count; i++) {
        struct plan_column *column = &job->plan.columns[i];
        for (size_t j = 0; j < json_array_size(targets); j++) {
            const char *name = field_text(json_array_get(targets, j), "name");
            if (by_position ? i != j : strcasecmp(name, column->name) != 0)
                continue;
            free(column->name);
            column->name = text_copy(name);
            plan_aim(column, field_text(json_array_get(targets, j), "type"));
            break;
        }
    }
    return targets != NULL;
}

/* Over the whole file, it goes on until every value fits. Each round rules a reading out. */
static bool survey(struct job *job, bool is_sample, struct error *err)
{
    for (bool goes_on = true; plan_choose(&job->plan) && goes_on;) {
        struct buffer sql = {0};
        plan_add_survey(&sql, &job->plan, is_sample);
        json_auto_t *result = job_query(job, &sql, err);
        if (!result)
            return false;
        goes_on = plan_learn(&job->plan, json_object_get(result, "rows")) && !is_sample;
    }
    return true;
}

static json_t *store(struct job *job, const char *table, struct error *err)
{
    struct buffer sql = {0};
    if (text_equal(job->options->mode, "append"))
        buffer_printf(&sql, "INSERT INTO %s BY NAME ", table);
    else
        buffer_printf(&sql, "CREATE %sTABLE %s AS ",
                      text_equal(job->options->mode, "replace") ? "OR REPLACE " : "", table);
    plan_add_query(&sql, &job->plan);
    return job_query(job, &sql, err);
}

static bool is_malformed_csv(const struct error *err)
{
    return strstr(err->message, "CSV Error") || strstr(err->message, "CSV Parser");
}

/* The first rows are nearly always enough to go by, so the file is read once. If a later value
 * proves them wrong, nothing has been stored, and the whole file is surveyed. */
static json_t *load_table(struct job *job, const char *table, struct error *err)
{
    if (plan_check(&job->plan, err)) {
        json_t *result = store(job, table, err);
        if (result || !text_after(err->sqlstate, "22") || is_malformed_csv(err) ||
            !plan_choose(&job->plan))
            return result;
    }
    return survey(job, false, err) && plan_check(&job->plan, err) ? store(job, table, err) : NULL;
}

static json_t *inspect(struct job *job, struct error *err)
{
    if (!survey(job, false, err) || !plan_check(&job->plan, err))
        return NULL;
    /* A survey that has nothing to learn reads nothing, and would miss untidy lines. */
    struct buffer sql = {0};
    if (job->plan.is_delimited && !plan_choose(&job->plan)) {
        buffer_add_text(&sql, "SELECT count(*) FROM (");
        plan_add_query(&sql, &job->plan);
        buffer_add_text(&sql, ")");
        json_auto_t *count = job_query(job, &sql, err);
        if (!count)
            return NULL;
    }
    return json_object();
}

static json_t *read_file(struct job *job, const char *table, struct error *err)
{
    if (!survey(job, true, err))
        return NULL;
    return table ? load_table(job, table, err) : inspect(job, err);
}

static json_t *report(struct job *job, const char *table, const json_t *result, struct error *err)
{
    struct buffer sql = {0};
    plan_add_query(&sql, &job->plan);
    plan_add_notes(job->notes, &job->plan);
    /* The rows are stored by now, so a failure to describe them must not be the load's. */
    json_t *columns = job_describe(job, table ? table : buffer_text(&sql), err);
    json_t *reply = table ? json_pack("{s:s, s:I}", "table", job->options->table, "row_count",
                                      (json_int_t)field_integer(result, "row_count"))
                          : json_pack("{s:s}", "sql", sql.data);
    json_object_set_new(reply, "columns", columns ? columns : json_array());
    json_object_set(reply, "notes", job->notes);
    buffer_free(&sql);
    return reply;
}

static json_t *open_and_read(struct job *job, const char *table, struct error *err)
{
    if (!job_open(job, err) ||
        (text_equal(job->options->mode, "append") && !aim_at_table(job, table, err)))
        return NULL;
    json_t *result = read_file(job, table, err);
    if (!result && job->plan.is_delimited && is_malformed_csv(err) && job_tidy(job, err))
        result = read_file(job, table, err);
    return result;
}

static json_t *run(struct job *job, const char *table, struct error *err)
{
    if (!check_options(job->options, err))
        return NULL;
    job->may_guess = table != NULL; /* an inspection may not read every value */
    json_auto_t *result = open_and_read(job, table, err);
    if (!result && job->has_guessed && text_after(err->sqlstate, "22")) {
        job->may_guess = false;
        plan_free(&job->plan);
        job->plan = (struct plan){0};
        result = open_and_read(job, table, err);
    }
    return result ? report(job, table, result, err) : NULL;
}

json_t *load_run(const struct load_session *session, const struct load_options *options,
                 struct error *err)
{
    struct job job = {session,
                      options,
                      {session->warehouse, session->who, .path = text_copy(options->path)},
                      .notes = json_array()};
    char *table = options->table ? table_sql(options) : NULL;
    json_t *reply = run(&job, table, err);
    if (!reply)
        job_explain(&job, err);
    free(table);
    json_decref(job.notes);
    json_decref(job.layout.names);
    plan_free(&job.plan);
    source_free(&job.source);
    return reply;
}
