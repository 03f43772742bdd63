/* A duckling's record of a statement. What is accepted can be written again, and stays text when
 * it is redacted. */
#include <stdlib.h>

#include "base/text.h"
#include "ipc/query_record.h"
#include "usage/redact.h"

static void check_redaction(const char *sql)
{
    char *redacted = redact_sql(sql);
    if (!text_is_utf8(redacted, strlen(redacted)) || strstr(redacted, "brood_00000000"))
        abort();
    free(redacted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader reader = reader_of(data, size);
    struct query_record record;
    struct query_record again;
    if (!query_record_decode(&reader, &record))
        return 0;
    struct buffer bytes = {0};
    query_record_encode(&record, &bytes);
    reader = reader_of(bytes.data, bytes.length);
    if (!query_record_decode(&reader, &again) || !reader_done(&reader) ||
        !text_equal(record.sql, again.sql) || record.cpu_time != again.cpu_time)
        abort();
    check_redaction(record.sql);
    buffer_free(&bytes);
    return 0;
}
