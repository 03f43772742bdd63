#include "load/job.h"

#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
#include "sql/quote.h"
#include "warehouse/uploads.h"

/* In place of DuckDB's own, which guess at the order of day and month. */
#define ISO_DATES ", dateformat = '%Y-%m-%d', timestampformat = '%Y-%m-%dT%H:%M:%S.%fZ'"

json_t *job_query(const struct job *job, struct buffer *sql, struct error *err)
{
    json_t *result = job->session->query(job->session->context, buffer_text(sql), err);
    buffer_free(sql);
    return result;
}

json_t *job_describe(const struct job *job, const char *subject, struct error *err)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "DESCRIBE %s", subject);
    json_auto_t *result = job_query(job, &sql, err);
    json_t *columns = result ? json_array() : NULL;
    size_t i;
    json_t *row;
    json_array_foreach (json_object_get(result, "rows"), i, row) {
        const char *name, *type;
        if (json_unpack(row, "[ss]", &name, &type) == 0)
            json_array_append_new(columns, json_pack("{s:s, s:s}", "name", name, "type", type));
    }
    return columns;
}

/* The readings that the options allow. */
static readings allowed(const struct load_options *options)
{
    unsigned ruled_out = 0;
    if (options->dates)
        ruled_out |= text_equal(options->dates, "dmy") ? READS_MONTH_FIRST : READS_DAY_FIRST;
    if (options->decimal)
        ruled_out |= text_equal(options->decimal, "point") ? READS_COMMA : READS_POINT;
    return text_equal(options->types, "text") ? 0 : readings_with(~0U) & ~readings_with(ruled_out);
}

/* Leaves the call open, for more arguments. */
static void add_reader(struct buffer *sql, const char *function, const struct source *source)
{
    buffer_printf(sql, "FROM %s(", function);
    sql_add_string(sql, source->path);
    buffer_add_text(sql, ", hive_partitioning = false");
    if (!text_equal(function, "read_parquet"))
        buffer_printf(sql, ", compression = '%s'", source->is_gzipped ? "gzip" : "none");
}

/* Parquet and JSON */

static void name_by_position(struct plan *plan, struct buffer *sql)
{
    for (size_t i = 0; i < plan->count; i++)
        buffer_printf(sql, "%sc%zu", i > 0 ? ", " : ") AS file(", i);
    buffer_add_text(sql, ")");
    plan->rows = buffer_text(sql);
}

static json_t *describe_reader(const struct job *job, const char *function,
                               const struct source *source, const char *arguments,
                               struct error *err)
{
    struct buffer sql = {0};
    add_reader(&sql, function, source);
    buffer_printf(&sql, "%s)", arguments);
    json_t *columns = job_describe(job, buffer_text(&sql), err);
    buffer_free(&sql);
    return columns;
}

static bool open_parquet(struct job *job, struct error *err)
{
    if (job->source.is_gzipped)
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "cannot read a Parquet file that is gzipped as a whole: unzip it first");
    json_auto_t *columns = describe_reader(job, "read_parquet", &job->source, "", err);
    if (!columns)
        return false;
    for (size_t i = 0; i < json_array_size(columns); i++)
        plan_add_column(&job->plan, field_text(json_array_get(columns, i), "name"), 0);
    struct buffer sql = {0};
    add_reader(&sql, "read_parquet", &job->source);
    name_by_position(&job->plan, &sql);
    return true;
}

/* DuckDB describes the keys "a" and "A" as "a" and "A_1", and would not find the second by that. */
static bool check_keys(const json_t *columns, struct error *err)
{
    if (json_array_size(columns) > LAYOUT_MOST_COLUMNS)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "a file cannot have more than %d columns",
                         LAYOUT_MOST_COLUMNS);
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = field_text(json_array_get(columns, i), "name");
        for (size_t j = 0; j < i; j++) {
            const char *other = field_text(json_array_get(columns, j), "name");
            size_t length = strlen(other);
            if (strncasecmp(name, other, length) == 0 && !text_after(name, other) &&
                text_after(name + length, "_1"))
                return error_set(err, SQLSTATE_DUPLICATE_COLUMN,
                                 "keys \"%s\" and \"%.*s\" differ only in letter case", other,
                                 (int)length, name);
        }
    }
    return true;
}

/* For a column that is better read as text than as the type that DuckDB found. It finds HUGEINT
 * wherever positive and negative numbers meet. */
static readings json_readings(const char *type)
{
    if (text_equal(type, "HUGEINT"))
        return readings_with(READS_NOTHING | READS_ALMOST) |
               readings_first(readings_with(READS_NUMBER));
    bool is_string = text_equal(type, "VARCHAR") || text_equal(type, "DATE") ||
                     (text_after(type, "TIME") && !strchr(type, '['));
    return is_string ? readings_with(READS_NOTHING | READS_TIME) : 0;
}

static json_t *describe_json(const struct job *job, const struct source *source, struct error *err)
{
    return describe_reader(job, "read_json", source,
                           ISO_DATES ", sample_size = -1, "
                                     "field_appearance_threshold = 0, map_inference_threshold = -1",
                           err);
}

/* Whether one of `words` is in the type of a column that the plan leaves to DuckDB. */
static bool mentions(const json_t *columns, const char *const *words)
{
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *type = field_text(json_array_get(columns, i), "type");
        for (const char *const *word = words; *word && !json_readings(type); word++) {
            if (strstr(type, *word))
                return true;
        }
    }
    return false;
}

/* Witnesses show all but what strings hold. DuckDB refuses a later one that is no date or UUID, but
 * makes a time of day out of too much. It finds GeoJSON's geometries by their values. */
static json_t *find_structure(struct job *job, struct error *err)
{
    static const char *const guesses[] = {"DATE", "TIMESTAMP", "UUID", NULL};
    static const char *const times[] = {"TIME,", "TIME)", "TIME[", NULL};
    struct source witnesses = {0};
    if (!job->source.is_whole && !strcasestr(job->source.path, ".geojson") &&
        !source_store_witnesses(&job->source, &witnesses.path, err))
        return NULL;
    json_auto_t *columns = witnesses.path ? describe_json(job, &witnesses, err) : NULL;
    if (witnesses.path)
        uploads_remove(job->source.warehouse, witnesses.path);
    source_free(&witnesses);

    bool guesses_strings = mentions(columns, guesses);
    if (!columns || mentions(columns, times) || (guesses_strings && !job->may_guess))
        return describe_json(job, &job->source, err);
    job->has_guessed = guesses_strings;
    return json_incref(columns);
}

/* The structure is that of every record. Whether a column holds dates is left to the plan. */
static bool open_json(struct job *job, struct error *err)
{
    json_auto_t *columns = find_structure(job, err);
    if (!columns || !check_keys(columns, err))
        return false;
    struct buffer sql = {0};
    add_reader(&sql, "read_json", &job->source);
    buffer_add_text(&sql, ISO_DATES ", format = 'auto', records = 'auto', columns = {");
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = field_text(json_array_get(columns, i), "name");
        const char *type = field_text(json_array_get(columns, i), "type");
        readings possible = json_readings(type);
        plan_add_column(&job->plan, name, possible & allowed(job->options));
        buffer_add_text(&sql, i > 0 ? ", " : "");
        sql_add_string(&sql, name);
        buffer_add_text(&sql, ": ");
        sql_add_string(&sql, possible ? "VARCHAR" : type);
    }
    buffer_add_text(&sql, "}");
    name_by_position(&job->plan, &sql);
    return true;
}

/* CSV */

static void set_csv_rows(struct job *job)
{
    struct buffer sql = {0};
    if (job->layout.is_padded)
        buffer_add_text(&sql, "SELECT nullif(ltrim(COLUMNS(*), ' '), '') AS \"\\0\" ");
    add_reader(&sql, "read_csv", &job->source);
    buffer_printf(&sql,
                  ", auto_detect = false, strict_mode = true, header = false, skip = %zu, "
                  "quote = '\"', escape = '\"', delim = ",
                  job->layout.skipped_rows);
    sql_add_string(&sql, job->layout.delimiter);
    if (job->options->null && job->options->null[0]) {
        buffer_add_text(&sql, ", nullstr = ['', ");
        sql_add_string(&sql, job->options->null);
        buffer_add_text(&sql, "]");
    }
    for (size_t i = 0; i < job->plan.count; i++)
        buffer_printf(&sql, "%sc%zu: 'VARCHAR'", i > 0 ? ", " : ", columns = {", i);
    buffer_add_text(&sql, "})");
    free(job->plan.rows);
    job->plan.rows = buffer_text(&sql);
}

static bool preset_layout(struct layout *layout, const struct load_options *options,
                          struct error *err)
{
    const char *delimiter = options->delimiter ? options->delimiter : "";
    if (text_equal(delimiter, "tab") || text_equal(delimiter, "\\t"))
        delimiter = "\t";
    if (strlen(delimiter) >= sizeof layout->delimiter || strpbrk(delimiter, "\"\r\n"))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "the delimiter must be at most 4 bytes, and no quote or line end");
    text_write(layout->delimiter, sizeof layout->delimiter, "%s", delimiter);
    layout->header_line = LAYOUT_FIND_HEADER;
    return !options->header ||
           (text_to_integer(options->header, &layout->header_line) && layout->header_line >= 0) ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "the header must be the number of a line, or 0, not \"%s\"", options->header);
}

/* Cuts the head down to whole lines, and makes it a string. */
static bool check_head(struct source *source, struct error *err)
{
    struct buffer *head = &source->head;
    while (!source->is_whole && head->length > 0 && head->data[head->length - 1] != '\n' &&
           head->data[head->length - 1] != '\r')
        head->length--;
    if (head->length == 0)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "a row cannot be longer than 2 MB");

    const char *line = buffer_text(head);
    const char *end = line + head->length;
    for (size_t number = 1; line < end; number++) {
        const char *next = memchr(line, '\n', (size_t)(end - line));
        size_t length = (size_t)((next ? next + 1 : end) - line);
        if (!text_is_utf8(line, length) || (number == 1 && strlen(line) < length)) {
            error_set(err, SQLSTATE_INVALID_ENCODING, "line %zu is not UTF-8 text", number);
            return error_hint(err, ENCODING_HINT);
        }
        line += length;
    }
    return true;
}

static bool open_csv(struct job *job, struct error *err)
{
    struct layout *layout = &job->layout;
    if (!check_head(&job->source, err) || !preset_layout(layout, job->options, err))
        return false;
    const char *unmarked = text_after(job->source.head.data, BYTE_ORDER_MARK);
    if (!layout_find(layout, unmarked ? unmarked : job->source.head.data, err))
        return false;
    if (layout->titles > 0 && !job->options->header)
        json_array_append_new(job->notes,
                              json_sprintf("the header is on line %lld, and what is above it was "
                                           "skipped; --header names another line",
                                           (long long)layout->header_line));

    struct plan *plan = &job->plan;
    plan->is_delimited = true;
    plan->prefers_point = layout->delimiter[0] == ',' && !job->options->decimal;
    plan->totals = job->options->totals;
    for (size_t i = 0; i < json_array_size(layout->names); i++)
        plan_add_column(plan, json_string_value(json_array_get(layout->names, i)),
                        allowed(job->options));
    set_csv_rows(job);
    return true;
}

bool job_tidy(struct job *job, struct error *err)
{
    if (!source_rewrite(&job->source, "UTF-8", job->layout.delimiter, err))
        return false;
    set_csv_rows(job);
    return true;
}

/* Formats */

static bool check_readable(const char *head, struct error *err)
{
    static const char *const strangers[][2] = {
        {"PK\3\4", "a zip archive or a spreadsheet workbook"},
        {"\xd0\xcf\x11\xe0", "an Excel workbook"},
        {"\x28\xb5\x2f\xfd", "compressed with zstd"},
        {"<", "HTML or XML"},
    };
    for (size_t i = 0; i < COUNT_OF(strangers); i++) {
        if (text_after(head, strangers[i][0])) {
            error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED, "cannot read a file that is %s",
                      strangers[i][1]);
            return error_hint(err, "Save it as CSV, JSON or Parquet.");
        }
    }
    return true;
}

/* A CSV header may well start with "[id]". */
static bool starts_json(const char *text)
{
    text += strspn(text, " \t\r\n");
    const char *inside = text + (*text != '\0');
    inside += strspn(inside, " \t\r\n");
    return (*text == '{' || *text == '[') && strchr("{}[]\"-0123456789", *inside);
}

/* DuckDB reads UTF-8, and skips its byte order mark only in CSV. NULL if no copy is needed. */
static const char *foreign_encoding(const struct job *job, const char *head)
{
    const char *unmarked = text_after(head, BYTE_ORDER_MARK);
    if (unmarked)
        return starts_json(unmarked) ? "UTF-8" : NULL;
    if (job->options->encoding)
        return job->options->encoding;
    return text_after(head, "\xff\xfe") || text_after(head, "\xfe\xff") ? "UTF-16" : NULL;
}

static bool hides_json(const char *head)
{
    const char *second = strchrnul(head, '\n');
    second += strspn(second, "\r\n");
    return text_after(second, "{\"") || text_after(second, "[{") || text_after(second, "[\n");
}

static bool open_text(struct job *job, struct error *err)
{
    const char *head = buffer_text(&job->source.head);
    if (job->source.head.length == 0)
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "the file is empty");
    if (job->options->delimiter)
        return open_csv(job, err);
    if (starts_json(head))
        return open_json(job, err);
    if (!hides_json(head))
        return open_csv(job, err);
    error_set(err, SQLSTATE_BAD_COPY_FORMAT, "the file looks like JSON, but its first line is not");
    return error_hint(err, "Remove that line. If the file is CSV, name its --delimiter.");
}

bool job_open(struct job *job, struct error *err)
{
    struct source *source = &job->source;
    if (!source_read_head(source, err) || !check_readable(buffer_text(&source->head), err))
        return false;
    if (text_after(source->head.data, "PAR1"))
        return open_parquet(job, err);

    const char *encoding = foreign_encoding(job, source->head.data);
    return (!encoding || source_rewrite(source, encoding, NULL, err)) && open_text(job, err);
}
