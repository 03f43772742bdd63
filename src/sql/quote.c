#include "sql/quote.h"

#include "base/buffer.h"

static void add_quoted(struct buffer *sql, const char *text, char quote)
{
    buffer_add(sql, &quote, 1);
    for (; *text; text++) {
        if (*text == quote)
            buffer_add(sql, &quote, 1);
        buffer_add(sql, text, 1);
    }
    buffer_add(sql, &quote, 1);
}

void sql_add_name(struct buffer *sql, const char *name)
{
    add_quoted(sql, name, '"');
}

void sql_add_string(struct buffer *sql, const char *text)
{
    add_quoted(sql, text, '\'');
}
