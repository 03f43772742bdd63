#include "load/plan.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "sql/quote.h"

#define SAMPLE_ROWS  1000
#define MOST_MISFITS 10000 /* in one survey */
#define TOTALS                                                                                     \
    "'Total', 'TOTAL', 'total', 'Totals', 'Total:', 'Grand Total', 'Grand total', 'Subtotal', "    \
    "'Sum', 'Summe', 'Gesamt'"

/* Conventions that read the same text differently. */
static const struct rivalry {
    unsigned left, right;
    const char *question;
    const char *hint;
} rivalries[] = {
    {READS_POINT, READS_COMMA, "whether a point or a comma marks the fraction",
     "Use --decimal point or --decimal comma."},
    {READS_DAY_FIRST, READS_MONTH_FIRST, "whether the day or the month comes first",
     "Use --dates dmy or --dates mdy."},
};

struct column_sql {
    char text[24];
};

static struct column_sql column_sql(size_t index)
{
    struct column_sql sql;
    text_write(sql.text, sizeof sql.text, "c%zu", index);
    return sql;
}

void plan_add_column(struct plan *plan, const char *name, readings possible)
{
    plan->columns = memory_resize(plan->columns, plan->count + 1, sizeof *plan->columns);
    plan->columns[plan->count++] = (struct plan_column){text_copy(name), .possible = possible};
}

void plan_free(struct plan *plan)
{
    for (struct plan_column *column = plan->columns; plan->count > 0; plan->count--, column++) {
        free(column->name);
        free(column->table_type);
        free(column->example);
        free(column->misfit);
    }
    free(plan->columns);
    free(plan->rows);
}

static bool is_exact_number(const char *type)
{
    return text_after(type, "DECIMAL") ? !strchr(type, '[')
                                       : strstr(type, "INT") && !strpbrk(type, "[(V");
}

void plan_aim(struct plan_column *column, const char *table_type)
{
    unsigned traits = 0;
    if (is_exact_number(table_type) || text_equal(table_type, "DOUBLE") ||
        text_equal(table_type, "FLOAT"))
        traits = READS_NUMBER | READS_NOTHING;
    else if (text_equal(table_type, "DATE") || text_after(table_type, "TIME"))
        traits = READS_TIME | READS_NOTHING;
    column->possible &= readings_with(traits);
    column->table_type = text_copy(table_type);
}

/* Choosing */

static bool is_empty(const struct plan_column *column)
{
    return column->possible & readings_with(READS_NOTHING);
}

/* Whether some column's values can be read only by the convention `own`. */
static bool shows(const struct plan *plan, unsigned own, unsigned other)
{
    for (size_t i = 0; i < plan->count; i++) {
        readings possible = plan->columns[i].possible;
        if (readings_first(possible) & readings_with(own) && !(possible & readings_with(other)))
            return true;
    }
    return false;
}

/* A file keeps to one convention, so a column that leaves no doubt settles the others. */
static void settle(struct plan *plan, const struct rivalry *rivalry)
{
    bool shows_left = shows(plan, rivalry->left, rivalry->right);
    bool shows_right = shows(plan, rivalry->right, rivalry->left);
    readings lefts = readings_with(rivalry->left);
    readings rights = readings_with(rivalry->right);
    readings usual =
        plan->prefers_point ? readings_with(READS_POINT) & ~readings_with(READS_GROUPS) : 0;
    for (struct plan_column *column = plan->columns; column < plan->columns + plan->count;
         column++) {
        readings left = readings_first(column->possible & lefts);
        readings right = readings_first(column->possible & rights);
        if (!(column->chosen & (lefts | rights)) || !left || !right || left & usual)
            continue;
        column->chosen = shows_left == shows_right ? left | right : shows_left ? left : right;
    }
}

bool plan_choose(struct plan *plan)
{
    readings any = 0;
    for (size_t i = 0; i < plan->count; i++) {
        struct plan_column *column = &plan->columns[i];
        column->chosen = readings_first(column->possible & ~readings_with(READS_ALMOST));
        any |= column->chosen;
    }
    for (size_t i = 0; i < COUNT_OF(rivalries); i++)
        settle(plan, &rivalries[i]);
    return any != 0;
}

bool plan_check(const struct plan *plan, struct error *err)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_column *column = &plan->columns[i];
        const struct rivalry *rivalry = &rivalries[!(column->chosen & readings_with(READS_NUMBER))];
        /* Between commas, "1,2" is as likely a list as a number. */
        if (column->chosen == readings_first(column->chosen) &&
            !(plan->prefers_point && column->chosen & readings_with(READS_COMMA)))
            continue;
        error_set(err, SQLSTATE_BAD_COPY_FORMAT, "cannot tell %s in \"%s\", in column %zu (\"%s\")",
                  rivalry->question, column->example, i + 1, column->name);
        return error_hint(err, "%s", rivalry->hint);
    }
    return true;
}

/* Surveying */

static void add_all_null(struct buffer *sql, const struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        buffer_printf(sql, "%sc%zu IS NULL", i > 0 ? " AND " : "", i);
}

static bool is_left_out(const struct plan *plan, const struct plan_column *column)
{
    return plan->is_delimited && !column->name[0] && is_empty(column);
}

/* A row of totals is told from a customer named Total by a field that it leaves empty. */
static void add_is_total(struct buffer *sql, const struct plan *plan)
{
    buffer_add_text(sql, plan->totals ? "(true" : "(false");
    for (size_t i = 1; !plan->totals && i < plan->count; i++) {
        if (plan->columns[i].name[0])
            buffer_printf(sql, " OR c%zu IS NULL", i);
    }
    buffer_add_text(sql, ") AND list_contains([" TOTALS "], c0)");
}

/* `is_final` also checks the columns that are left out. */
static void add_from(struct buffer *sql, const struct plan *plan, bool is_final)
{
    buffer_printf(sql, " FROM (%s)", plan->rows);
    if (!plan->is_delimited)
        return;
    buffer_add_text(sql, " WHERE CASE WHEN ");
    add_all_null(sql, plan);
    buffer_add_text(sql, " THEN false");
    if (!text_equal(plan->totals, "keep")) {
        buffer_add_text(sql, " WHEN ");
        add_is_total(sql, plan);
        buffer_add_text(sql, plan->totals ? " THEN false"
                                          : " THEN error('the row \"' || c0 || '\" " PLAN_TOTALS
                                            "')");
    }
    for (size_t i = 0; is_final && i < plan->count; i++) {
        if (is_left_out(plan, &plan->columns[i]))
            buffer_printf(sql, " WHEN trim(c%zu) <> '' THEN error('a column is not empty')", i);
    }
    buffer_add_text(sql, " ELSE true END");
}

void plan_add_survey(struct buffer *sql, const struct plan *plan, bool is_sample)
{
    buffer_add_text(sql, "SELECT at_column, ");
    readings_add_survey(sql, "v");
    buffer_add_text(sql, ", left(max(v), 60) FROM (FROM (SELECT unnest(misfits) AS v, "
                         "generate_subscripts(misfits, 1) - 1 AS at_column FROM (SELECT [");
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_column *column = &plan->columns[i];
        buffer_add_text(sql, i > 0 ? ", " : "");
        if (!column->chosen || is_empty(column)) {
            buffer_add_text(sql, column->chosen ? column_sql(i).text : "NULL");
            continue;
        }
        buffer_add_text(sql, "CASE WHEN NOT ");
        readings_add_test(sql, column->chosen, column_sql(i).text);
        buffer_printf(sql, " THEN c%zu END", i);
    }
    buffer_add_text(sql, "] AS misfits");
    add_from(sql, plan, false);
    if (is_sample)
        buffer_printf(sql, " LIMIT %zu)) WHERE trim(v) <> ''",
                      MAX(MIN(SAMPLE_ROWS, MOST_MISFITS / MAX(plan->count, 1)), 50));
    else
        buffer_printf(sql, ")) WHERE trim(v) <> '' LIMIT %d", MOST_MISFITS);
    buffer_add_text(sql, ") GROUP BY 1, 2 ORDER BY count(*) DESC, 1, 2");
}

bool plan_learn(struct plan *plan, const json_t *rows)
{
    bool has_learned = false;
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        size_t index = (size_t)json_integer_value(json_array_get(row, 0));
        readings fitting = (readings)json_integer_value(json_array_get(row, 1));
        const char *value = json_string_value(json_array_get(row, 2));
        if (index >= plan->count || !value || !(plan->columns[index].possible & ~fitting))
            continue;

        struct plan_column *column = &plan->columns[index];
        column->possible &= fitting;
        has_learned = true;
        if (column->possible) {
            free(column->example);
            column->example = text_copy(value);
        } else if (column->example) {
            column->misfit = text_copy(value);
        }
    }
    return has_learned;
}

/* Reading */

/* INSERT would round 1.5 to an integer, and cut a timestamp down to a date. */
static void add_fitted(struct buffer *sql, const struct plan_column *column, const char *value)
{
    const char *type = column->table_type;
    bool is_date = text_equal(type, "DATE");
    if (!type || !(is_date || is_exact_number(type))) {
        buffer_add_text(sql, value);
        return;
    }
    const char *wider = is_date ? "TIMESTAMP" : "DOUBLE";
    buffer_printf(sql, "CASE WHEN (%s)::%s::%s <> (%s)::%s THEN error(concat('value ', %s, ", value,
                  type, wider, value, wider, value);
    char *complaint = text_format(" does not fit column \"%s\" of type %s", column->name, type);
    sql_add_string(sql, complaint);
    free(complaint);
    buffer_printf(sql, ")) ELSE %s END", value);
}

/* A DOUBLE on the way would cost a DECIMAL its last digits. */
static void add_value(struct buffer *sql, const struct plan_column *column, size_t index)
{
    bool keeps_digits = column->table_type && text_after(column->table_type, "DECIMAL");
    struct buffer value = {0};
    reading_add_value(&value, column->chosen, column_sql(index).text, keeps_digits);
    add_fitted(sql, column, buffer_text(&value));
    buffer_free(&value);
}

void plan_add_query(struct buffer *sql, const struct plan *plan)
{
    const char *separator = "SELECT ";
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_column *column = &plan->columns[i];
        if (is_left_out(plan, column))
            continue;
        buffer_add_text(sql, separator);
        separator = ", ";
        add_value(sql, column, i);
        buffer_add_text(sql, " AS ");
        if (column->name[0])
            sql_add_name(sql, column->name);
        else
            buffer_printf(sql, "column%zu", i + 1);
    }
    add_from(sql, plan, true);
}

void plan_add_notes(json_t *notes, const struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_column *column = &plan->columns[i];
        if (column->misfit && !column->table_type)
            json_array_append_new(
                notes,
                json_sprintf("column \"%s\" is text, since it holds \"%s\" as well as \"%s\"",
                             column->name, column->misfit, column->example));
        if (column->possible == readings_with(READS_ALMOST))
            json_array_append_new(
                notes, json_sprintf("column \"%s\" is text, to keep \"%s\" as it is written",
                                    column->name, column->example));
        if (column->chosen & readings_with(READS_GROUPS) &&
            column->chosen & readings_with(READS_COMMA))
            json_array_append_new(notes,
                                  json_sprintf("column \"%s\" groups thousands, as in \"%s\"",
                                               column->name, column->example));
    }
}
