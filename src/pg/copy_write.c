#include "pg/copy.h"

#include <ctype.h>

static bool occurs_in_numbers(char byte)
{
    return isalnum((uint8_t)byte) || strchr(" +-.:", byte);
}

void pg_copy_writer_init(struct pg_copy_writer *writer, enum row_format format,
                         const struct pg_copy_style *style, size_t columns)
{
    *writer = (struct pg_copy_writer){.style = *style, .lone_column = columns == 1};
    int16_t *special = writer->escapes.special;
    writer->spares_numbers = !occurs_in_numbers(style->delimiter);

    if (format == ROWS_COPY_CSV) {
        writer->escapes.quote = style->quote;
        writer->escapes.escape = style->escape;
        special['\n'] = special['\r'] = special[(uint8_t)style->delimiter] = ESCAPE_QUOTE_ONLY;
        special[(uint8_t)style->quote] = (uint8_t)style->quote;
        writer->triggers = writer->escapes;
        special[(uint8_t)style->escape] = (uint8_t)style->escape;
        writer->spares_numbers &= !occurs_in_numbers(style->quote) && style->null_length == 0;
        return;
    }
    writer->escapes.escape = '\\';
    special[(uint8_t)style->delimiter] = (uint8_t)style->delimiter;
    special['\\'] = '\\';
    special[0] = ESCAPE_OCTAL;
    for (int control = '\b'; control <= '\r'; control++)
        special[control] = "btnvfr"[control - '\b'];
    writer->triggers = writer->escapes;
}
