#include "sql/pattern.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/buffer.h"
#include "base/error.h"

#define MOST_ENTRIES  1000
#define LONGEST_ENTRY 1024

struct entry {
    const char *end; /* a comma, or the end of the text */
    const char *last_dot;
    bool unclosed;
};

static struct entry scan_entry(const char *text)
{
    struct entry entry = {.end = text};
    for (; *entry.end && (entry.unclosed || *entry.end != ','); entry.end++) {
        entry.unclosed ^= *entry.end == '"';
        if (*entry.end == '.' && !entry.unclosed)
            entry.last_dot = entry.end;
    }
    return entry;
}

static bool add_entry(json_t *entries, const char *start, struct entry entry, struct error *err)
{
    while (start < entry.end && isspace((unsigned char)*start))
        start++;
    while (start < entry.end && isspace((unsigned char)entry.end[-1]))
        entry.end--;
    if (start == entry.end)
        return true;

    if (entry.end - start > LONGEST_ENTRY || json_array_size(entries) == MOST_ENTRIES)
        return error_set(err, SQLSTATE_PROGRAM_LIMIT,
                         "INCLUDE_PATTERN can have at most %d entries of %d bytes each",
                         MOST_ENTRIES, LONGEST_ENTRY);
    int length = (int)(entry.end - start);
    if (entry.unclosed || !entry.last_dot || entry.last_dot == start ||
        entry.last_dot + 1 == entry.end) {
        error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid INCLUDE_PATTERN entry \"%.*s\"",
                  length, start);
        return error_hint(err, "Write schema.table, with * for any text: 'main.orders, sales.*'.");
    }
    json_array_append_new(entries, json_stringn(start, (size_t)length));
    return true;
}

json_t *pattern_split(const char *text, struct error *err)
{
    json_auto_t *entries = json_array();
    for (;;) {
        struct entry entry = scan_entry(text);
        if (!add_entry(entries, text, entry, err))
            return NULL;
        if (!*entry.end)
            return json_incref(entries);
        text = entry.end + 1;
    }
}

static bool part_matches(const char *part, const char *end, const char *name)
{
    struct buffer glob = {0};
    for (bool quoted = false; part < end; part++) {
        if (*part == '"' && !(quoted && part[1] == '"')) {
            quoted = !quoted;
            continue;
        }
        part += *part == '"';
        if (quoted || *part != '*')
            buffer_add_u8(&glob, '\\');
        buffer_add(&glob, part, 1);
    }
    bool matches = fnmatch(buffer_text(&glob), name, FNM_CASEFOLD) == 0;
    buffer_free(&glob);
    return matches;
}

bool pattern_matches(const char *entry, const char *schema, const char *name)
{
    struct entry parts = scan_entry(entry);
    return part_matches(entry, parts.last_dot, schema) &&
           part_matches(parts.last_dot + 1, parts.end, name);
}
