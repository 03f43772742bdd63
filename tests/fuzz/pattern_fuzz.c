/* An INCLUDE_PATTERN. Each entry that is accepted splits into itself, and can be matched. */
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "sql/pattern.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (memchr(data, '\0', size) || !text_is_utf8((const char *)data, size))
        return 0;
    char *text = memory_copy(data, size);
    struct error err;
    json_auto_t *entries = pattern_split(text, &err);
    size_t i;
    const json_t *entry;
    json_array_foreach (entries, i, entry) {
        const char *spelled = json_string_value(entry);
        json_auto_t *again = pattern_split(spelled, &err);
        if (json_array_size(again) != 1 || !json_equal(json_array_get(again, 0), entry))
            abort();
        bool is_plain = !strpbrk(spelled, "*\"");
        if (pattern_matches(spelled, "main", "t") && is_plain && strcasecmp(spelled, "main.t") != 0)
            abort();
    }
    free(text);
    return 0;
}
