#include "cli/table.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "base/reader.h"
#include "base/text.h"
#include "cli/terminal.h"

#define MEASURED_ROWS  1000
#define MEASURED_BYTES (4 * MIB)
#define NARROWEST_CUT  16
#define WIDEST_PADDING 200 /* so that one huge value does not blow up every row */
#define GAP            " │ "
#define GAP_WIDTH      3

struct table_column {
    char *name;
    bool is_number;
    size_t width;
};

struct table {
    struct table_column *columns;
    size_t column_count;
    size_t name_width;
    struct buffer held; /* cells that are not printed yet, each with its NUL */
    size_t cell_count;
    size_t printed_rows;
    bool has_line_break;
    bool expanded;
    bool is_laid_out;
    bool cuts;
};

static size_t width_of(const char *text)
{
    return terminal_add_text(NULL, text, strlen(text), SIZE_MAX);
}

struct table *table_new(bool expanded)
{
    struct table *table = memory_new(1, sizeof *table);
    table->expanded = expanded;
    return table;
}

void table_add_column(struct table *table, const char *name, bool is_number)
{
    table->columns = memory_resize(table->columns, table->column_count + 1, sizeof *table->columns);
    table->columns[table->column_count++] =
        (struct table_column){text_copy(name), is_number, width_of(name)};
    table->name_width = MAX(table->name_width, width_of(name));
}

static void add_repeated(struct buffer *line, const char *text, size_t count)
{
    while (count-- > 0)
        buffer_add_text(line, text);
}

static void print_line(struct buffer *line)
{
    buffer_add_u8(line, '\n');
    fwrite(line->data, 1, line->length, stdout);
    buffer_free(line);
}

static void add_aligned(struct buffer *line, const struct table *table, size_t index,
                        const char *text)
{
    const struct table_column *column = &table->columns[index];
    size_t most = table->cuts && !column->is_number ? MAX(column->width, NARROWEST_CUT) : SIZE_MAX;
    size_t padding =
        column->width - MIN(column->width, terminal_add_text(NULL, text, strlen(text), most));
    buffer_add_text(line, index > 0 ? GAP : "");
    add_repeated(line, " ", column->is_number ? padding : 0);
    terminal_add_text(line, text, strlen(text), most);
    add_repeated(line, " ", column->is_number || index + 1 == table->column_count ? 0 : padding);
}

static void print_heading(const struct table *table)
{
    struct buffer line = {0};
    for (size_t i = 0; i < table->column_count; i++)
        add_aligned(&line, table, i, table->columns[i].name);
    print_line(&line);
    for (size_t i = 0; i < table->column_count; i++) {
        buffer_add_text(&line, i > 0 ? "─┼─" : "");
        add_repeated(&line, "─", table->columns[i].width);
    }
    print_line(&line);
}

static void print_field(const struct table *table, const char *name, const char *text)
{
    for (; text; name = "", text = text_after(strchrnul(text, '\n'), "\n")) {
        struct buffer line = {0};
        add_repeated(&line, " ",
                     table->name_width - terminal_add_text(&line, name, strlen(name), SIZE_MAX));
        buffer_add_text(&line, GAP);
        terminal_add_text(&line, text, strcspn(text, "\n"), SIZE_MAX);
        print_line(&line);
    }
}

static void print_held(struct table *table)
{
    struct reader cells = reader_of(table->held.data, table->held.length);
    for (; cells.left > 0; table->printed_rows++) {
        struct buffer line = {0};
        if (table->expanded && table->printed_rows > 0)
            print_line(&line);
        for (size_t i = 0; i < table->column_count; i++) {
            if (table->expanded)
                print_field(table, table->columns[i].name, reader_cstring(&cells));
            else
                add_aligned(&line, table, i, reader_cstring(&cells));
        }
        if (!table->expanded)
            print_line(&line);
    }
    table->held.length = 0;
}

static size_t capped_width(const struct table_column *column, size_t cap)
{
    return column->is_number ? column->width : MIN(column->width, cap);
}

static size_t total_width(const struct table *table, size_t cap)
{
    size_t total = 0;
    for (size_t i = 0; i < table->column_count; i++)
        total += (i > 0 ? GAP_WIDTH : 0) + capped_width(&table->columns[i], cap);
    return total;
}

static void lay_out(struct table *table)
{
    struct winsize window;
    table->cuts = ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0;
    size_t room = table->cuts ? window.ws_col : SIZE_MAX;
    size_t cap = table->cuts ? room : WIDEST_PADDING;
    while (cap > NARROWEST_CUT && total_width(table, cap) > room)
        cap--;

    if (table->cell_count == table->column_count)
        table->expanded |= table->has_line_break || total_width(table, SIZE_MAX) > room;
    table->expanded |= table->cell_count > 0 && total_width(table, cap) > room;
    for (size_t i = 0; i < table->column_count; i++)
        table->columns[i].width = capped_width(&table->columns[i], cap);
    table->is_laid_out = true;
    if (!table->expanded)
        print_heading(table);
}

void table_add_cell(struct table *table, const char *text)
{
    buffer_add_cstring(&table->held, text);
    struct table_column *column = &table->columns[table->cell_count++ % table->column_count];
    if (!table->is_laid_out) {
        size_t width = width_of(text);
        column->width = MAX(column->width, width);
        table->has_line_break |= strchr(text, '\n') != NULL;
    }
    if (table->cell_count % table->column_count != 0)
        return;
    if (!table->is_laid_out && (table->cell_count / table->column_count >= MEASURED_ROWS ||
                                table->held.length >= MEASURED_BYTES))
        lay_out(table);
    if (table->is_laid_out)
        print_held(table);
}

void table_finish(struct table *table)
{
    if (!table)
        return;
    if (!table->is_laid_out && table->column_count > 0)
        lay_out(table);
    print_held(table);
    for (size_t i = 0; i < table->column_count; i++)
        free(table->columns[i].name);
    free(table->columns);
    buffer_free(&table->held);
    free(table);
}
