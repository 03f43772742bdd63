/* Results as JSON and as CSV. */
#include "base/memory.h"
#include "engine/document.h"
#include "engine/writer.h"
#include "pg/copy.h"

struct text {
    struct writer writer;
    struct pg_copy_writer csv;
};

static struct text *start_text(struct document *document)
{
    struct text *text = document->state;
    text->writer.connection = document->connection;
    text->writer.nanoseconds = true;
    return text;
}

static void clear_text(struct document *document)
{
    struct text *text = document->state;
    writer_clear(&text->writer);
}

/* JSON */

static bool begin_json(struct document *document, struct buffer *out, UNUSED struct error *err)
{
    start_text(document)->writer.for_javascript = true;
    buffer_add_text(out, "{\"columns\":[");
    for (size_t i = 0; i < document->count; i++) {
        buffer_add_text(out, i > 0 ? ",{\"name\":" : "{\"name\":");
        size_t start = out->length;
        buffer_add_text(out, document->columns[i].name);
        pg_escape_json(out, start);
        buffer_add_text(out, ",\"type\":");
        start = out->length;
        engine_add_type(out, document->columns[i].type);
        pg_escape_json(out, start);
        buffer_add_u8(out, '}');
    }
    buffer_add_text(out, "],\"rows\":[");
    return true;
}

/* Each row has a line of its own, so that a client can take rows as they come. */
static bool add_json_rows(struct document *document, size_t *row, size_t end, struct buffer *out,
                          size_t enough, UNUSED struct error *err)
{
    struct text *text = document->state;
    text->writer.out = out;
    bool is_first = document->rows == 0;
    do {
        if (!is_first)
            buffer_add_u8(out, ',');
        is_first = false;
        buffer_add_u8(out, '\n');
        for (size_t i = 0; i < document->count; i++) {
            const struct column *column = &document->columns[i];
            buffer_add_u8(out, i > 0 ? ',' : '[');
            writer_add_json(&text->writer, column, column_slot(column, *row));
        }
        buffer_add_u8(out, ']');
    } while (++*row < end && out->length < enough);
    return true;
}

const struct document_format json_format = {sizeof(struct text), begin_json, add_json_rows,
                                            .clear = clear_text};

/* CSV */

/* An apostrophe makes a spreadsheet take the cell as text. */
static void defuse(struct buffer *out, size_t start)
{
    size_t first = start;
    while (first < out->length && out->data[first] == ' ')
        first++;
    if (first == out->length || !memchr("=+-@\t\r\n", out->data[first], 7))
        return;
    buffer_add_u8(out, 0);
    memmove(out->data + start + 1, out->data + start, out->length - start - 1);
    out->data[start] = '\'';
}

/* Some spreadsheets split at semicolons or tabs too, which would start a cell in mid-text. */
static void end_text_field(struct document *document, struct buffer *out, size_t start)
{
    struct text *text = document->state;
    bool is_spreadsheet = document->format == &spreadsheet_format;
    if (is_spreadsheet)
        defuse(out, start);
    pg_copy_escape(&text->csv, out, start, is_spreadsheet);
}

static bool begin_csv(struct document *document, struct buffer *out, UNUSED struct error *err)
{
    static const struct pg_copy_style style = {.delimiter = ',', .quote = '"', .escape = '"'};
    pg_copy_writer_init(&start_text(document)->csv, ROWS_COPY_CSV, &style, document->count);
    if (document->format == &spreadsheet_format)
        buffer_add_text(out, "\uFEFF"); /* without which Excel does not assume UTF-8 */
    for (size_t i = 0; i < document->count; i++) {
        size_t start = out->length;
        buffer_add_text(out, document->columns[i].name);
        end_text_field(document, out, start);
        buffer_add_u8(out, i + 1 < document->count ? ',' : '\n');
    }
    return true;
}

static void add_csv_field(struct document *document, const struct column *column, size_t slot)
{
    struct writer *writer = &((struct text *)document->state)->writer;
    size_t start = writer->out->length;
    if (column->kind == KIND_BOOLEAN || column->kind >= KIND_LIST)
        writer_add_json(writer, column, slot);
    else
        writer_add_text(writer, column, slot);
    if (column->kind <= KIND_BLOB || column->kind >= KIND_LIST)
        end_text_field(document, writer->out, start);
}

static bool add_csv_rows(struct document *document, size_t *row, size_t end, struct buffer *out,
                         size_t enough, UNUSED struct error *err)
{
    struct text *text = document->state;
    text->writer.out = out;
    do {
        for (size_t i = 0; i < document->count; i++) {
            const struct column *column = &document->columns[i];
            size_t slot = column_slot(column, *row);
            if (!column_is_null(column, slot))
                add_csv_field(document, column, slot);
            buffer_add_u8(out, i + 1 < document->count ? ',' : '\n');
        }
    } while (++*row < end && out->length < enough);
    return true;
}

const struct document_format csv_format = {sizeof(struct text), begin_csv, add_csv_rows,
                                           .clear = clear_text};
const struct document_format spreadsheet_format = {sizeof(struct text), begin_csv, add_csv_rows,
                                                   .clear = clear_text};
