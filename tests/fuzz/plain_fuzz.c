/* A plain spelling means what it does to the C library. */
#include <assert.h>
#include <stdlib.h>
#include <time.h>

#include "base/memory.h"
#include "pg/format.h"
#include "pg/plain.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* timegm() would turn the 30th of February into a day of March. */
static int64_t seconds_of(const char *text, const char *format)
{
    struct tm parts = {0};
    assert(strptime(text, format, &parts));
    int day = parts.tm_mday;
    int64_t seconds = timegm(&parts);
    assert(parts.tm_mday == day);
    return seconds;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct reader bytes = reader_of(data, size);
    char *text = memory_copy(data, size);
    char *end;
    int64_t number;
    int32_t days;
    double real;
    if (pg_plain_integer(bytes, &number))
        assert(number == strtoll(text, &end, 10) && end == text + size);
    if (pg_plain_double(bytes, &real))
        assert(real == strtod(text, &end) && end == text + size);
    if (pg_plain_date(bytes, &days))
        assert(days * SECONDS_PER_DAY == seconds_of(text, "%F"));
    if (pg_plain_timestamp(bytes, &number)) {
        int64_t seconds = seconds_of(text, text[10] == 'T' ? "%FT%T" : "%F %T");
        int64_t fraction = (int64_t)(strtod(text + 19, NULL) * MICROS_PER_SECOND + 0.5);
        assert(number == seconds * MICROS_PER_SECOND + fraction);
    }
    free(text);
    return 0;
}
