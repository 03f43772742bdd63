#include "pg/copy.h"

#include "base/error.h"
#include "pg/scan.h"

void pg_copy_splitter_init(struct pg_copy_splitter *splitter, enum row_format format,
                           const struct pg_copy_style *style)
{
    *splitter = (struct pg_copy_splitter){.format = format, .style = *style};
    memset(splitter->special + 0x80, true, 0x80);
    splitter->special['\r'] = splitter->special[(uint8_t)style->delimiter] = true;
    splitter->special[format == ROWS_COPY_CSV ? (uint8_t)style->quote : '\\'] = true;
}

static unsigned take_digits(struct reader *in, unsigned base, int most)
{
    unsigned value = 0;
    for (; most > 0 && (unsigned)hex_value(scan_peek(in)) < base; most--)
        value = value * base + (unsigned)hex_value((char)reader_u8(in));
    return value;
}

/* What follows a backslash. */
static char take_escape(struct reader *in)
{
    static const char letters[] = {'b', 't', 'n', 'v', 'f', 'r'};
    if ((unsigned)hex_value(scan_peek(in)) < 8)
        return (char)take_digits(in, 8, 3);
    char byte = (char)reader_u8(in);
    if (byte == 'x' && hex_value(scan_peek(in)) >= 0)
        return (char)take_digits(in, 16, 2);
    const char *letter = memchr(letters, byte, sizeof letters);
    return letter ? (char)('\b' + (letter - letters)) : byte;
}

/* What follows an opening quote. Returns NULL if it is never closed. */
static char *take_quoted(const struct pg_copy_style *style, struct reader *in, char *out)
{
    while (in->left) {
        char byte = (char)reader_u8(in);
        if (byte == style->escape &&
            (scan_peek(in) == style->escape || scan_peek(in) == style->quote))
            byte = (char)reader_u8(in);
        else if (byte == style->quote)
            return out;
        *out++ = byte;
    }
    return NULL;
}

static inline bool at_field_end(const struct pg_copy_style *style, const struct reader *in)
{
    return !in->left || *in->next == style->delimiter || (in->left == 1 && *in->next == '\r');
}

/* The null string is recognized as it is written, before escapes are undone. */
static inline bool take_null(const struct pg_copy_style *style, struct reader *in)
{
    struct reader rest = *in;
    const char *bytes = reader_take(&rest, style->null_length);
    if (!bytes || !at_field_end(style, &rest) || !pg_copy_is_null(style, bytes, style->null_length))
        return false;
    *in = rest;
    return true;
}

/* The slow path, from a field's first special byte. `field` holds what came before. */
static bool finish_field(const struct pg_copy_splitter *splitter, struct reader *in, char *out,
                         struct pg_copy_field *field, struct error *err)
{
    bool is_csv = splitter->format == ROWS_COPY_CSV;
    while (!at_field_end(&splitter->style, in)) {
        char byte = (char)reader_u8(in);
        if (byte == '\r')
            return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "%s carriage return found in data",
                             is_csv ? "unquoted" : "literal");
        if (is_csv && byte == splitter->style.quote)
            out = take_quoted(&splitter->style, in, out);
        else if (is_csv || byte != '\\')
            *out++ = byte;
        else if (in->left)
            *out++ = take_escape(in);
        if (!out)
            return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "unterminated CSV quoted field");
    }
    *field = (struct pg_copy_field){.bytes = field->bytes, .length = (size_t)(out - field->bytes)};
    return true;
}

static bool split_line(const struct pg_copy_splitter *splitter, char *line, size_t length,
                       struct pg_copy_field *fields, size_t *count, struct error *err)
{
    struct reader in = reader_of(line, length);
    for (size_t i = 0; i < *count; i++) {
        fields[i] = (struct pg_copy_field){.is_ascii = true};
        if (!take_null(&splitter->style, &in)) {
            size_t plain = 0;
            while (plain < in.left && !splitter->special[(uint8_t)in.next[plain]])
                plain++;
            fields[i].bytes = reader_take(&in, plain);
            fields[i].length = plain;
            if (!at_field_end(&splitter->style, &in) &&
                !finish_field(splitter, &in, line + (in.next - line), &fields[i], err))
                return false;
        }
        if (!scan_accept(&in, splitter->style.delimiter)) {
            *count = i + 1;
            return true;
        }
    }
    return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "extra data after last expected column");
}

static bool split_binary(struct reader in, struct pg_copy_field *fields, size_t count,
                         struct error *err)
{
    int16_t found = (int16_t)reader_u16(&in);
    if ((size_t)found != count)
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "row field count is %d, expected %zu",
                         found, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t length = reader_u32(&in);
        fields[i] = length == UINT32_MAX ? (struct pg_copy_field){0}
                                         : (struct pg_copy_field){.bytes = reader_take(&in, length),
                                                                  .length = length};
    }
    return true;
}

bool pg_copy_split(const struct pg_copy_splitter *splitter, struct pg_copy_block *block, size_t row,
                   struct pg_copy_field *fields, size_t *count, struct error *err)
{
    char *bytes = block->bytes.data + block->rows[row].start;
    size_t length = block->rows[row].length;
    return splitter->format == ROWS_COPY_BINARY
               ? split_binary(reader_of(bytes, length), fields, *count, err)
               : split_line(splitter, bytes, length, fields, count, err);
}
