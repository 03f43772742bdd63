/* COPY data must give the same fields, or the same error, however it is cut into messages and
 * blocks; and a field that is written must be read back as it was. The first byte picks a style. */
#include <stdlib.h>

#include "base/error.h"
#include "base/reader.h"
#include "pg/copy.h"

#define MAX_FIELDS 3

static const struct pg_copy_cutter styles[] = {
    {.format = ROWS_COPY_TEXT, .style = {'\t', '"', '"', "\\N", 2}},
    {.format = ROWS_COPY_CSV, .style = {',', '"', '"', "", 0}},
    {.format = ROWS_COPY_CSV, .style = {';', '\'', '\\', "nil", 3}},
    {.format = ROWS_COPY_BINARY},
};

static bool list_fields(struct pg_copy_cutter *cutter, struct buffer *list, struct error *err)
{
    struct pg_copy_splitter splitter;
    struct pg_copy_block block = {0};
    pg_copy_splitter_init(&splitter, cutter->format, &cutter->style);
    pg_copy_take(cutter, &block);
    bool ok = true;
    for (size_t row = 0; ok && row < block.count; row++) {
        struct pg_copy_field fields[MAX_FIELDS];
        size_t count = MAX_FIELDS;
        ok = pg_copy_split(&splitter, &block, row, fields, &count, err);
        buffer_add_u64(list, block.rows[row].line);
        for (size_t i = 0; ok && i < count; i++) {
            buffer_add(list, fields[i].bytes, fields[i].length);
            buffer_add_u8(list, fields[i].bytes != NULL);
        }
    }
    pg_copy_block_free(&block);
    return ok;
}

/* Empty after any error. */
static struct buffer read_all(struct pg_copy_cutter cutter, struct reader in, size_t step)
{
    struct buffer list = {0};
    struct error err;
    bool ok = true;
    cutter.block_rows = cutter.block_bytes = step;
    for (bool last = false; ok && !(last && cutter.ended && cutter.block.count == 0);) {
        size_t length = MIN(step, in.left);
        last = length == 0;
        buffer_add(&cutter.block.bytes, reader_take(&in, length), length);
        ok = pg_copy_cut(&cutter, last, &err) &&
             (!(last || pg_copy_is_full(&cutter)) || list_fields(&cutter, &list, &err));
    }
    pg_copy_block_free(&cutter.block);
    list.length = ok ? list.length : 0;
    return list;
}

static void check_ends_with(struct buffer list, size_t skipped, const char *bytes, size_t length)
{
    if (list.length != skipped + length || (length && memcmp(list.data + skipped, bytes, length)))
        abort();
}

static void check_written(struct pg_copy_cutter style, struct reader field)
{
    struct pg_copy_writer writer;
    struct buffer row = {0};
    pg_copy_writer_init(&writer, style.format, &style.style, 1);
    buffer_reserve(&row, 1);
    buffer_add(&row, field.next, field.left);
    pg_copy_escape(&writer, &row, 0, false);
    buffer_add_u8(&row, '\n');

    struct buffer list = read_all(style, reader_of(row.data, row.length), SIZE_MAX);
    if (list.length == 0 || !list.data[--list.length])
        abort();
    check_ends_with(list, sizeof(uint64_t), field.next, field.left);
    buffer_free(&list);
    buffer_free(&row);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader in = reader_of(data, size);
    uint8_t choice = reader_u8(&in);
    struct pg_copy_cutter style = styles[choice % COUNT_OF(styles)];
    in.failed = false;

    struct buffer whole = read_all(style, in, SIZE_MAX);
    struct buffer pieces = read_all(style, in, 1 + choice / COUNT_OF(styles) % 8);
    check_ends_with(whole, 0, pieces.data, pieces.length);
    buffer_free(&whole);
    buffer_free(&pieces);
    if (style.format != ROWS_COPY_BINARY)
        check_written(style, in);
    return 0;
}
