#include "load/layout.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"

#define STUDIED_ROWS 200

struct row {
    const char *start;
    int64_t line;
    size_t width;
    size_t filled;
    size_t numbers; /* fields that look like a number or a date */
    bool is_unclosed;
    size_t indented; /* fields that start with a space */
};

/* The first rows, as one delimiter splits them. */
struct study {
    struct row rows[STUDIED_ROWS];
    size_t count;
    size_t width;    /* of the table */
    size_t agreeing; /* rows that are so wide */
};

static bool ends_row(char byte)
{
    return byte == '\0' || byte == '\n' || byte == '\r';
}

/* Takes the field without its quotes and outer spaces. Returns where it ends, or NULL if its quote
 * is never closed. */
static const char *scan_field(const char *text, const char *delimiter, struct buffer *field)
{
    field->length = 0;
    while (*text == ' ' && !text_after(text, delimiter))
        text++;
    if (*text == '"') {
        for (text++; *text != '"' || *++text == '"'; text++) {
            if (!*text)
                return NULL;
            if (field->length > 0 || *text != ' ')
                buffer_add(field, text, 1);
        }
    }
    for (; !ends_row(*text) && !text_after(text, delimiter); text++)
        buffer_add(field, text, 1);
    while (field->length > 0 && isblank((unsigned char)field->data[field->length - 1]))
        field->length--;
    return text;
}

static bool looks_like_number(const char *text)
{
    return strpbrk(text, "0123456789") && !text[strspn(text, "0123456789+-.,:/ ")];
}

/* Adds the fields to `names`, unless that is NULL. Returns the start of the next row. */
static const char *scan_row(const char *text, const char *delimiter, struct row *row, json_t *names)
{
    struct buffer field = {0};
    for (const char *next = text; next; next = text_after(text, delimiter)) {
        text = scan_field(next, delimiter, &field);
        row->is_unclosed = !text;
        text = text ? text : strchr(next, '\0');
        row->width++;
        row->filled += field.length > 0;
        row->numbers += looks_like_number(buffer_text(&field));
        row->indented += *next == ' ';
        if (names)
            json_array_append_new(names, json_string_nocheck(field.data));
    }
    buffer_free(&field);
    text += *text == '\r';
    return text + (*text == '\n');
}

static int64_t count_lines(const char *text, const char *end)
{
    int64_t count = 0;
    for (; text < end; text++)
        count += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return count;
}

static size_t count_width(const struct study *study, size_t from, size_t width)
{
    size_t count = 0;
    for (size_t i = from; i < study->count; i++)
        count += study->rows[i].filled > 0 && (!width || study->rows[i].width == width);
    return count;
}

/* The table is as wide as most rows are, from the first such row on. */
static void study_rows(struct study *study, const char *text, const char *delimiter)
{
    *study = (struct study){.width = 1};
    for (int64_t line = 1; *text && study->count < STUDIED_ROWS;) {
        struct row *row = &study->rows[study->count++];
        *row = (struct row){.start = text, .line = line};
        text = scan_row(text, delimiter, row, NULL);
        line += count_lines(row->start, text);
    }
    for (size_t i = 0; i < study->count; i++) {
        size_t width = study->rows[i].width;
        size_t agreeing = count_width(study, i, width);
        if (width > 1 && agreeing > study->agreeing && (agreeing > 1 || i == 0) &&
            (i == 0 || 2 * agreeing > count_width(study, i, 0))) {
            study->width = width;
            study->agreeing = agreeing;
        }
    }
}

static bool is_padded(const struct row *row)
{
    return row->width > 1 && row->indented + 1 >= row->width;
}

static void choose_delimiter(struct layout *layout, const char *head)
{
    static const char *const delimiters[] = {"\t", ";", "|", ","};
    struct study best = {0};
    for (size_t i = 0; i < COUNT_OF(delimiters); i++) {
        struct study study;
        study_rows(&study, head, delimiters[i]);
        if (study.agreeing > best.agreeing ||
            (study.agreeing == best.agreeing && (study.width > best.width || !best.agreeing))) {
            best = study;
            layout->delimiter[0] = delimiters[i][0];
        }
    }
    /* DuckDB takes a quote for one only right after the delimiter. */
    const char padded_quote[] = {layout->delimiter[0], ' ', '"', '\0'};
    bool is_always_padded = strstr(head, padded_quote);
    for (const struct row *row = best.rows; row < best.rows + best.count; row++)
        is_always_padded &= row->width != best.width || row->filled == 0 || is_padded(row);
    if (is_always_padded && best.width > 1)
        layout->delimiter[1] = ' ';
}

/* A title fills at most half as many fields as the fullest row. Details such as "Exported,today"
 * may fill more, but then are short rows, or have a blank one between them and the table. */
static const struct row *find_header(const struct study *study)
{
    const struct row *end = study->rows + study->count;
    const struct row *fullest = NULL;
    for (const struct row *row = study->rows; row < end; row++) {
        if (row->width == study->width && row->filled > (fullest ? fullest->filled : 0))
            fullest = row;
    }
    if (!fullest)
        return NULL;
    const struct row *row = study->rows;
    while (2 * row->filled <= fullest->filled)
        row++;
    if (row < fullest && fullest[-1].filled == 0 && row->filled <= 2)
        return fullest;
    return row;
}

static const struct row *find_line(const struct study *study, int64_t line)
{
    for (size_t i = 0; i < study->count; i++) {
        if (line ? study->rows[i].line == line : study->rows[i].filled > 0)
            return &study->rows[i];
    }
    return NULL;
}

static bool check_header(const struct row *header, const struct study *study, struct error *err)
{
    if (header->numbers > 0)
        error_set(err, SQLSTATE_BAD_COPY_FORMAT,
                  "line %" PRId64 " holds numbers, so it may be data and not the columns' names",
                  header->line);
    else if (header->width != study->width)
        error_set(err, SQLSTATE_BAD_COPY_FORMAT,
                  "line %" PRId64 " names %zu columns, but most rows have %zu fields", header->line,
                  header->width, study->width);
    else
        return true;
    return error_hint(err,
                      "Use --header %" PRId64 " if it is the header, another line's number if that "
                      "is, or --header 0 if there is none.",
                      header->line);
}

bool layout_find(struct layout *layout, const char *head, struct error *err)
{
    const char *declared = text_after(head, "sep="); /* Excel's way to name the delimiter */
    if (!layout->delimiter[0] && declared && !ends_row(declared[0]) && ends_row(declared[1]))
        layout->delimiter[0] = declared[0];
    if (!layout->delimiter[0])
        choose_delimiter(layout, head);

    struct study study;
    study_rows(&study, head, layout->delimiter);
    bool is_given = layout->header_line != LAYOUT_FIND_HEADER;
    const struct row *header =
        is_given ? find_line(&study, layout->header_line) : find_header(&study);
    if (!header && layout->header_line > 0)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "none of the file's first %d rows starts on line %" PRId64, STUDIED_ROWS,
                         layout->header_line);
    if (!header)
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "the file has no header and no rows");
    if (header->is_unclosed)
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT,
                         "a quote on line %" PRId64 " is never closed", header->line);
    if (header->width > LAYOUT_MOST_COLUMNS)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "a file cannot have more than %d columns",
                         LAYOUT_MOST_COLUMNS);
    if (!is_given && !check_header(header, &study, err))
        return false;

    layout->names = json_array();
    if (layout->header_line == 0) {
        while (json_array_size(layout->names) < header->width)
            json_array_append_new(layout->names, json_string(""));
        return true;
    }
    scan_row(header->start, layout->delimiter, &(struct row){0}, layout->names);
    layout->header_line = header->line;
    layout->is_padded = is_padded(header);
    layout->skipped_rows = (size_t)(header - study.rows) + 1;
    for (const struct row *row = study.rows; row < header; row++)
        layout->titles += row->filled > 0;
    return true;
}
