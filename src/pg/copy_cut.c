#include "pg/copy.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/reader.h"

#define CRITICAL_FLAGS 0xFFFF0000

void pg_copy_block_free(struct pg_copy_block *block)
{
    buffer_free(&block->bytes);
    free(block->rows);
    *block = (struct pg_copy_block){0};
}

bool pg_copy_is_full(const struct pg_copy_cutter *cutter)
{
    return cutter->block.count >= cutter->block_rows ||
           (cutter->block.count > 0 && cutter->row_start >= cutter->block_bytes);
}

static inline void add_row(struct pg_copy_cutter *cutter, size_t end)
{
    struct pg_copy_block *block = &cutter->block;
    if (block->count == block->capacity) {
        block->capacity = MAX(64, 2 * block->capacity);
        block->rows = memory_resize(block->rows, block->capacity, sizeof *block->rows);
    }
    block->rows[block->count++] = (struct pg_copy_row){
        (uint32_t)cutter->row_start, (uint32_t)(end - cutter->row_start), cutter->line};
}

static size_t find(const struct buffer *bytes, size_t from, char wanted)
{
    const char *found = memchr(bytes->data + from, wanted, bytes->length - from);
    return found ? (size_t)(found - bytes->data) : bytes->length;
}

/* Whether the newline at `end` is data, in a line that begins at `start`. */
static bool is_escaped(const char *bytes, size_t start, size_t end)
{
    size_t first = end;
    while (first > start && bytes[first - 1] == '\\')
        first--;
    return (end - first) % 2;
}

static bool ends_in_quotes(struct pg_copy_cutter *cutter, size_t start, size_t end)
{
    const char *bytes = cutter->block.bytes.data;
    const char quote = cutter->style.quote, escape = cutter->style.escape;
    bool in_quotes = cutter->in_quotes;
    for (size_t i = start; i < end; i++) {
        if (bytes[i] == quote)
            in_quotes = !in_quotes;
        else if (in_quotes && bytes[i] == escape)
            i++;
    }
    return cutter->in_quotes = in_quotes;
}

static inline void end_line(struct pg_copy_cutter *cutter, size_t end)
{
    const char *row = cutter->block.bytes.data + cutter->row_start;
    size_t length = end - cutter->row_start;
    cutter->ended = (length == 2 || (length == 3 && row[2] == '\r')) && memcmp(row, "\\.", 2) == 0;
    if (!cutter->ended)
        add_row(cutter, end);
    cutter->row_start = cutter->line_start = MIN(end + 1, cutter->block.bytes.length);
}

static void cut_lines(struct pg_copy_cutter *cutter, bool last)
{
    const struct buffer *bytes = &cutter->block.bytes;
    bool is_csv = cutter->format == ROWS_COPY_CSV;
    size_t next_quote = 0;
    while (!cutter->ended && !pg_copy_is_full(cutter) && cutter->row_start < bytes->length) {
        size_t start = cutter->line_start;
        size_t end = find(bytes, start + cutter->searched, '\n');
        cutter->searched = end == bytes->length && !last ? end - start : 0;
        if (end == bytes->length && !last)
            return;

        cutter->line++;
        if (is_csv && next_quote <= start)
            next_quote = find(bytes, start, cutter->style.quote);
        bool goes_on =
            is_csv ? (cutter->in_quotes || next_quote < end) && ends_in_quotes(cutter, start, end)
                   : is_escaped(bytes->data, start, end);
        if (goes_on && end < bytes->length)
            cutter->line_start = end + 1;
        else
            end_line(cutter, end);
    }
}

static bool pass_signature(struct pg_copy_cutter *cutter, bool last, struct error *err)
{
    struct reader in = reader_of(cutter->block.bytes.data, cutter->block.bytes.length);
    const char *signature = reader_take(&in, sizeof PG_COPY_SIGNATURE);
    uint32_t flags = reader_u32(&in);
    reader_take(&in, reader_u32(&in));
    if ((signature && memcmp(signature, PG_COPY_SIGNATURE, sizeof PG_COPY_SIGNATURE) != 0) ||
        (in.failed && last))
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "COPY file signature not recognized");
    if (flags & CRITICAL_FLAGS)
        return error_set(err, SQLSTATE_BAD_COPY_FORMAT,
                         "unrecognized critical flags in COPY file header");
    cutter->past_signature = !in.failed;
    cutter->row_start = in.failed ? 0 : cutter->block.bytes.length - in.left;
    return true;
}

static bool cut_binary(struct pg_copy_cutter *cutter, bool last, struct error *err)
{
    const struct buffer *bytes = &cutter->block.bytes;
    if (!cutter->past_signature && !pass_signature(cutter, last, err))
        return false;
    while (cutter->past_signature && !pg_copy_is_full(cutter) &&
           cutter->row_start < bytes->length) {
        if (cutter->ended)
            return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "received copy data after EOF marker");
        struct reader in =
            reader_of(bytes->data + cutter->row_start, bytes->length - cutter->row_start);
        uint16_t count = reader_u16(&in);
        cutter->ended = count == UINT16_MAX;
        for (uint16_t i = 0; !cutter->ended && !in.failed && i < count; i++) {
            uint32_t length = reader_u32(&in);
            if (length != UINT32_MAX && length > PG_COPY_MAX_ROW)
                return error_set(err, SQLSTATE_BAD_COPY_FORMAT, "invalid field size");
            reader_take(&in, length == UINT32_MAX ? 0 : length);
        }
        if (in.failed)
            return !last || error_set(err, SQLSTATE_BAD_COPY_FORMAT, "unexpected EOF in COPY data");
        cutter->line += !cutter->ended;
        if (!cutter->ended)
            add_row(cutter, bytes->length - in.left);
        cutter->row_start = bytes->length - in.left;
    }
    return true;
}

bool pg_copy_cut(struct pg_copy_cutter *cutter, bool last, struct error *err)
{
    struct buffer *bytes = &cutter->block.bytes;
    if (cutter->format != ROWS_COPY_BINARY)
        cut_lines(cutter, last);
    else if (!cut_binary(cutter, last, err))
        return false;

    if (cutter->ended) /* Postgres ignores what follows \. */
        bytes->length = cutter->row_start;
    cutter->ended |= last && cutter->row_start == bytes->length;
    if (!pg_copy_is_full(cutter) && bytes->length - cutter->row_start > PG_COPY_MAX_ROW)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT, "a row of COPY data can take at most %zu MB",
                         PG_COPY_MAX_ROW / MIB);
    return true;
}

void pg_copy_take(struct pg_copy_cutter *cutter, struct pg_copy_block *block)
{
    struct pg_copy_block full = cutter->block;
    cutter->block = *block;
    cutter->block.count = cutter->block.bytes.length = 0;
    if (full.bytes.length > cutter->row_start)
        buffer_add(&cutter->block.bytes, full.bytes.data + cutter->row_start,
                   full.bytes.length - cutter->row_start);
    cutter->line_start -= MIN(cutter->line_start, cutter->row_start);
    cutter->row_start = 0;
    *block = full;
}
