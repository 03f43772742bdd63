#include "ipc/query_record.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

/* So that sums cannot overflow. As a time it is in the year 2255. */
#define MOST_NUMBER (UINT64_C(1) << 53)

/* An error may quote bytes that are not text. Such a text is left out. */
static void add_text(struct buffer *out, const char *text)
{
    size_t length = strnlen(text, RECORD_MOST_TEXT);
    while (length > 0 && (text[length] & 0xC0) == 0x80)
        length--;
    buffer_add(out, text, text_is_utf8(text, length) ? length : 0);
    buffer_add_u8(out, 0);
}

void query_record_encode(const struct query_record *record, struct buffer *out)
{
    const int64_t numbers[] = {record->number,   record->started_at, record->elapsed,
                               record->waited,   record->cpu_time,   record->bytes_in,
                               record->bytes_out};
    const char *const texts[] = {record->sql,     record->tag,         record->sqlstate,
                                 record->message, record->application, record->session_name};
    buffer_add_cstring(out, record->connection_id.text);
    buffer_add_u32(out, (uint32_t)record->process_id);
    buffer_add_u8(out, record->is_running);
    buffer_add_u8(out, record->cache_hit);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        buffer_add_u64(out, (uint64_t)MAX(numbers[i], 0));
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        add_text(out, texts[i]);
}

bool query_record_decode(struct reader *reader, struct query_record *record)
{
    int64_t *const numbers[] = {&record->number,   &record->started_at, &record->elapsed,
                                &record->waited,   &record->cpu_time,   &record->bytes_in,
                                &record->bytes_out};
    const char **const texts[] = {&record->sql,     &record->tag,         &record->sqlstate,
                                  &record->message, &record->application, &record->session_name};
    record->connection_id = id_parse(reader_cstring(reader));
    record->process_id = (int32_t)reader_u32(reader);
    record->is_running = reader_u8(reader);
    record->cache_hit = reader_u8(reader);
    bool ok = id_is_set(&record->connection_id);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        uint64_t number = reader_u64(reader);
        *numbers[i] = (int64_t)MIN(number, MOST_NUMBER);
    }
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        *texts[i] = reader_cstring(reader);
        size_t length = strlen(*texts[i]);
        ok = ok && length <= RECORD_MOST_TEXT && text_is_utf8(*texts[i], length);
    }
    return ok && !reader->failed;
}

bool query_record_refuse_cpu(int64_t limit, int64_t wait, struct error *err)
{
    error_set(err, SQLSTATE_CONFIGURED_LIMIT,
              "the token has used its %" PRId64 " s of CPU time in the last hour", limit / SECOND);
    return error_hint(err,
                      "Its cpu_seconds_per_hour sets this limit. Try again in %" PRId64 " min.",
                      wait / MINUTE + 1);
}
