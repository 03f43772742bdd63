#include "load/witness.h"

#include <errno.h>
#include <stdlib.h>
#include <xxhash.h>

#include "base/id.h"
#include "base/memory.h"

#define MOST_DEPTH 64
#define MOST_BYTES (8 * MIB) /* of one record, and of all witnesses */
#define SLOTS      (1U << 16)

struct witnesses {
    struct buffer records;
    enum {
        AT_START,
        IN_SERIES,
        IN_ARRAY,
        AFTER_ARRAY
    } place;
    bool has_news; /* the present record */
    bool is_lost;

    uint64_t root; /* random, so that no file can crowd the slots */
    size_t count;
    uint64_t seen[SLOTS]; /* hashes of a path and a kind */
};

/* An object or array that is open. */
struct level {
    uint64_t path;
    bool is_object;
};

struct witnesses *witnesses_new(void)
{
    struct witnesses *witnesses = memory_new(1, sizeof *witnesses);
    random_bytes(&witnesses->root, sizeof witnesses->root);
    return witnesses;
}

void witnesses_free(struct witnesses *witnesses)
{
    buffer_free(&witnesses->records);
    free(witnesses);
}

static void note(struct witnesses *witnesses, uint64_t path, char kind)
{
    uint64_t hash = path ^ (uint8_t)kind;
    size_t slot = hash % SLOTS;
    while (witnesses->seen[slot] && witnesses->seen[slot] != hash)
        slot = (slot + 1) % SLOTS;
    if (witnesses->seen[slot] || witnesses->is_lost)
        return;
    witnesses->seen[slot] = hash;
    witnesses->has_news = true;
    witnesses->is_lost = ++witnesses->count > SLOTS / 2;
}

/* From after its opening quote to its closing one, or to `end`. */
static const char *skip_string(const char *next, const char *end)
{
    for (; (next = memchr(next, '"', (size_t)(end - next))); next++) {
        const char *escapes = next;
        while (escapes[-1] == '\\')
            escapes--;
        if ((next - escapes) % 2 == 0)
            return next;
    }
    return end;
}

static bool is_blank(char byte)
{
    return (uint8_t)byte <= ' ';
}

static bool ends_word(char byte)
{
    return byte == ',' || byte == '}' || byte == ']' || is_blank(byte);
}

/* DuckDB tells whole numbers apart by their sign, and by whether they fit 64 bits, signed or not.
 */
static char kind_of_integer(const char *word, size_t length)
{
    bool is_negative = *word == '-';
    if (length < 19)
        return !is_negative ? '+' : word[1] == '0' ? '0' : '-';
    errno = 0;
    uint64_t size = strtoull(word + is_negative, NULL, 10);
    if (errno == ERANGE || (is_negative && size > (uint64_t)INT64_MAX + 1))
        return '.';
    return is_negative ? '-' : size > INT64_MAX ? 'u' : '+';
}

/* Of a number, true, false, null, or NaN or an infinity in any letter case. */
static char kind_of_word(const char *word, size_t length)
{
    if (*word == 't' || *word == 'f' || (*word == 'n' && word[1] == 'u'))
        return *word;
    for (size_t i = *word == '-'; i < length; i++) {
        if (word[i] < '0' || word[i] > '9')
            return '.';
    }
    return kind_of_integer(word, length);
}

/* Notes the values of the object at `next`. Returns its end, or NULL if that is not in the text. */
static const char *take_record(struct witnesses *witnesses, const char *next, const char *end)
{
    struct level levels[MOST_DEPTH];
    levels[0] = (struct level){0};
    size_t depth = 0;
    uint64_t path = witnesses->root;
    for (bool is_key = false; next < end; next++) {
        const char *start = next;
        if (*start == '"') {
            next = skip_string(start + 1, end);
            if (is_key)
                path = XXH3_64bits_withSeed(start, (size_t)(next - start), levels[depth].path);
            else
                note(witnesses, path, '"');
        } else if (*start == ':' || *start == ',') {
            is_key = *start == ',' && levels[depth].is_object;
        } else if (*start == '{' || *start == '[') {
            note(witnesses, path, *start);
            witnesses->is_lost |= ++depth == MOST_DEPTH;
            if (witnesses->is_lost)
                return NULL;
            is_key = *start == '{';
            path = XXH3_64bits_withSeed(start, 1, path);
            levels[depth] = (struct level){path, is_key};
        } else if (*start == '}' || *start == ']') {
            if (--depth == 0)
                return next + 1;
            path = levels[depth].path;
        } else if (!is_blank(*start)) {
            while (next + 1 < end && !ends_word(next[1]))
                next++;
            if (next + 1 < end)
                note(witnesses, path, kind_of_word(start, (size_t)(next + 1 - start)));
        }
    }
    return NULL;
}

/* A byte outside the records, or the first of one. Returns whether it may stand there. */
static bool take_frame(struct witnesses *witnesses, char byte)
{
    if (is_blank(byte))
        return true;
    if (witnesses->place == AT_START) {
        witnesses->place = byte == '[' ? IN_ARRAY : IN_SERIES;
        return byte == '[' || byte == '{';
    }
    if (witnesses->place != IN_ARRAY)
        return byte == '{' && witnesses->place == IN_SERIES;
    if (byte == ']')
        witnesses->place = AFTER_ARRAY;
    return byte == '{' || byte == ',' || byte == ']';
}

bool witnesses_take(struct witnesses *witnesses, struct buffer *text)
{
    struct buffer *records = &witnesses->records;
    const char *next = buffer_text(text);
    const char *end = next + text->length;
    while (next < end) {
        if (!take_frame(witnesses, *next))
            return false;
        const char *after = *next == '{' ? take_record(witnesses, next, end) : next + 1;
        if (!after)
            break;
        if (witnesses->has_news) {
            buffer_add_u8(records, records->length ? ',' : '[');
            buffer_add(records, next, (size_t)(after - next));
        }
        witnesses->has_news = false;
        next = after;
    }
    buffer_consume(text, (size_t)(next - text->data));
    return !witnesses->is_lost && MAX(text->length, records->length) <= MOST_BYTES;
}

const struct buffer *witnesses_finish(struct witnesses *witnesses)
{
    if (witnesses->records.length == 0)
        return NULL;
    buffer_add_u8(&witnesses->records, ']');
    return &witnesses->records;
}
