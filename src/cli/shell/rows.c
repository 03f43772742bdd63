#include "cli/shell/rows.h"

#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/text.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "pg/array.h"
#include "pg/escape.h"
#include "pg/types.h"

#define EXACT_DIGITS 15 /* that a double always holds */

bool rows_set_format(struct rows_style *style, const char *name)
{
    static const char *const names[] = {
        [FORMAT_TABLE] = "table", [FORMAT_CSV] = "csv", [FORMAT_JSON] = "json"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_equal(names[i], name)) {
            style->format = i;
            return true;
        }
    }
    return false;
}

void rows_print_raw(const char *bytes, size_t length)
{
    static int is_terminal = -1;
    if (is_terminal < 0)
        is_terminal = isatty(STDOUT_FILENO);
    if (!is_terminal) {
        fwrite(bytes, 1, length, stdout);
        return;
    }
    struct buffer shown = {0};
    bool ends_line = length > 0 && bytes[length - 1] == '\n';
    terminal_add_text(&shown, bytes, length - ends_line, SIZE_MAX);
    printf("%s%s", buffer_text(&shown), ends_line ? "\n" : "");
    buffer_free(&shown);
}

static bool is_float(Oid type)
{
    return type == OID_FLOAT4 || type == OID_FLOAT8;
}

static bool is_number(Oid type)
{
    return type == OID_INT2 || type == OID_INT4 || type == OID_INT8 || type == OID_NUMERIC ||
           is_float(type);
}

static const char *spell(Oid type, const char *text)
{
    return type != OID_BOOL ? text : text[0] == 't' ? "true" : "false";
}

/* NULL for SQL's NULL. */
static const char *cell(const PGresult *result, int row, int column)
{
    return PQgetisnull(result, row, column)
               ? NULL
               : spell(PQftype(result, column), PQgetvalue(result, row, column));
}

/* CSV. An empty string is quoted, and NULL is not. */

static void add_csv_field(struct buffer *line, const char *text, bool defuses, bool is_last)
{
    bool is_formula = defuses && text && strspn(text + strspn(text, " "), "=+-@\t\r\n") > 0;
    if (text && (!*text || is_formula || strpbrk(text, "\",\r\n"))) {
        buffer_add_text(line, is_formula ? "\"'" : "\"");
        for (; *text; text++)
            buffer_add(line, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
        buffer_add_u8(line, '"');
    } else if (text) {
        buffer_add_text(line, text);
    }
    buffer_add_u8(line, is_last ? '\n' : ',');
}

/* JSON */

static void add_json_string(struct buffer *line, const char *text)
{
    size_t start = line->length;
    buffer_add_text(line, text);
    pg_escape_json(line, start);
}

static bool fits_double(Oid type, const char *text)
{
    size_t digits = 0;
    for (const char *byte = text + strspn(text, "-0."); *byte; byte++)
        digits += isdigit((unsigned char)*byte) != 0;
    return !strpbrk(text, "NI") && (is_float(type) || digits <= EXACT_DIGITS);
}

static void add_json_scalar(struct buffer *line, Oid type, const char *text)
{
    if (type == OID_BOOL || type == OID_JSON || (is_number(type) && fits_double(type, text)))
        buffer_add_text(line, spell(type, text));
    else
        add_json_string(line, text);
}

static void add_json_array(struct buffer *line, Oid element_type, const char *text)
{
    struct pg_array array = {.text = reader_of(text, strlen(text))};
    for (enum pg_array_step step, last = ARRAY_OPEN; (step = pg_array_next(&array)) < ARRAY_END;
         last = step) {
        if (last != ARRAY_OPEN && step != ARRAY_CLOSE)
            buffer_add_u8(line, ',');
        if (step == ARRAY_ELEMENT)
            add_json_scalar(line, element_type, buffer_text(&array.element));
        else
            buffer_add_text(line, step == ARRAY_NULL ? "null" : step == ARRAY_OPEN ? "[" : "]");
    }
    buffer_free(&array.element);
}

static void add_json_value(struct buffer *line, Oid type, const char *text)
{
    const struct pg_type_info *element = pg_type_find(type);
    if (!text)
        buffer_add_text(line, "null");
    else if (element && element->array_oid == type)
        add_json_array(line, element->oid, text);
    else
        add_json_scalar(line, type, text);
}

/* Rows */

static void begin(struct rows *rows, const PGresult *result)
{
    struct buffer line = {0};
    int count = PQnfields(result);
    if (rows->style.format == FORMAT_TABLE)
        rows->table = table_new(rows->style.expanded);
    for (int i = 0; i < count; i++) {
        if (rows->table)
            table_add_column(rows->table, PQfname(result, i), is_number(PQftype(result, i)));
        else if (rows->style.format == FORMAT_CSV)
            add_csv_field(&line, PQfname(result, i), rows->style.for_spreadsheet, i + 1 == count);
    }
    if (rows->style.format == FORMAT_JSON)
        buffer_add_u8(&line, '[');
    if (line.length > 0)
        rows_print_raw(line.data, line.length);
    buffer_free(&line);
    rows->has_begun = true;
}

static void add_row(struct rows *rows, const PGresult *result, int row)
{
    struct buffer line = {0};
    int count = PQnfields(result);
    if (rows->style.format == FORMAT_JSON)
        fputs(rows->count > 0 ? ",\n " : "", stdout);
    for (int i = 0; i < count; i++) {
        const char *text = cell(result, row, i);
        if (rows->table) {
            table_add_cell(rows->table, text ? text : "NULL");
        } else if (rows->style.format == FORMAT_CSV) {
            add_csv_field(&line, text,
                          rows->style.for_spreadsheet && !is_number(PQftype(result, i)),
                          i + 1 == count);
        } else {
            buffer_add_u8(&line, i > 0 ? ',' : '{');
            add_json_string(&line, PQfname(result, i));
            buffer_add_u8(&line, ':');
            add_json_value(&line, PQftype(result, i), text);
            buffer_add_text(&line, i + 1 == count ? "}" : "");
        }
    }
    if (line.length > 0)
        rows_print_raw(line.data, line.length);
    buffer_free(&line);
}

void rows_add(struct rows *rows, const PGresult *result)
{
    if (!rows->has_begun)
        begin(rows, result);
    for (int row = 0; row < PQntuples(result); row++, rows->count++) {
        if (!rows->table || rows->count < rows->style.most_rows)
            add_row(rows, result, row);
    }
}

void rows_finish(struct rows *rows, bool is_whole)
{
    table_finish(rows->table);
    if (rows->has_begun && rows->style.format == FORMAT_JSON)
        puts(is_whole ? "]" : "");
}
