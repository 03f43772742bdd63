#include "base/text.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/memory.h"

bool text_equal(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

const char *text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

char *text_lowercase(char *text)
{
    for (char *letter = text; *letter; letter++) {
        if (*letter >= 'A' && *letter <= 'Z')
            *letter += 'a' - 'A';
    }
    return text;
}

char *text_copy(const char *text)
{
    return text ? memory_copy(text, strlen(text)) : NULL;
}

char *text_format(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    return text;
}

void text_vwrite(char *out, size_t size, const char *format, va_list arguments)
{
    if ((size_t)vsnprintf(out, size, format, arguments) < size)
        return;
    size_t end = size - 1;
    while (end > 0 && (out[end - 1] & 0xC0) == 0x80)
        end--;
    if (end > 0 && (out[end - 1] & 0x80))
        end--;
    out[end] = '\0';
}

void text_write(char *out, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vwrite(out, size, format, arguments);
    va_end(arguments);
}

bool text_is_utf8(const char *bytes, size_t length)
{
    json_auto_t *string = json_stringn(bytes, length);
    return string != NULL;
}

bool text_to_integer(const char *text, int64_t *value)
{
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    return errno == 0 && end != text && *end == '\0';
}

bool text_to_bool(const char *text, bool *value)
{
    static const char *const spellings[] = {"off", "on", "false", "true", "no", "yes", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (strcasecmp(text, spellings[i]) == 0) {
            *value = i % 2 == 1;
            return true;
        }
    }
    return false;
}

struct unit {
    const char *names[6];
    int64_t scale;
};

static bool to_quantity(const char *text, const struct unit *units, size_t count, int64_t *value)
{
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || !(number >= 0))
        return false;
    end += strspn(end, " ");
    for (const struct unit *unit = units; unit < units + count; unit++) {
        for (const char *const *name = unit->names; *name; name++) {
            if (strcasecmp(end, *name) == 0 && number * (double)unit->scale < 0x1p62) {
                *value = (int64_t)(number * (double)unit->scale + 0.5);
                return true;
            }
        }
    }
    return false;
}

bool text_to_duration(const char *text, int64_t bare_unit, int64_t *microseconds)
{
    const struct unit units[] = {
        {{""}, bare_unit},
        {{"us"}, 1},
        {{"ms", "millisecond", "milliseconds"}, MILLISECOND},
        {{"s", "sec", "second", "seconds"}, SECOND},
        {{"m", "min", "minute", "minutes"}, MINUTE},
        {{"h", "hour", "hours"}, HOUR},
        {{"d", "day", "days"}, DAY},
    };
    return to_quantity(text, units, COUNT_OF(units), microseconds);
}

bool text_to_size(const char *text, int64_t *bytes)
{
    static const struct unit units[] = {
        {{"", "B"}, 1},
        {{"K", "kB", "KiB"}, KIB},
        {{"M", "MB", "MiB"}, MIB},
        {{"G", "GB", "GiB"}, GIB},
        {{"T", "TB", "TiB"}, GIB * KIB},
    };
    return to_quantity(text, units, COUNT_OF(units), bytes);
}
