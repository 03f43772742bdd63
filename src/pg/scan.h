/* pg/scan.h - small steps for parsing text through a reader. None of them overruns it. */
#ifndef BROOD_PG_SCAN_H
#define BROOD_PG_SCAN_H

#include <strings.h>

#include "base/reader.h"

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

static inline bool is_letter(char byte)
{
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'z';
}

static inline bool is_space(char byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

/* The next byte, or 0 at the end. */
static inline char scan_peek(const struct reader *text)
{
    return text->left ? *text->next : '\0';
}

static inline bool scan_accept(struct reader *text, char wanted)
{
    return text->left && *text->next == wanted && reader_take(text, 1);
}

/* Takes the bytes that pass `test`. */
static inline struct reader scan_while(struct reader *text, bool (*test)(char))
{
    size_t length = 0;
    while (length < text->left && test(text->next[length]))
        length++;
    return reader_of(reader_take(text, length), length);
}

/* Takes a sign, if there is one, and tells whether it is a minus. */
static inline bool scan_minus(struct reader *text)
{
    return !scan_accept(text, '+') && scan_accept(text, '-');
}

static inline struct reader scan_trim(struct reader text)
{
    scan_while(&text, is_space);
    while (text.left && is_space(text.next[text.left - 1]))
        text.left--;
    return text;
}

/* Whether the whole text is that word, in any letter case. */
static inline bool scan_is(struct reader text, const char *word)
{
    return text.left == strlen(word) && strncasecmp(text.next, word, text.left) == 0;
}

/* The value of a hexadecimal digit, or -1. */
static inline int hex_value(char byte)
{
    if (is_digit(byte))
        return byte - '0';
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'f' ? (byte | 0x20) - 'a' + 10 : -1;
}

/* The value of decimal digits, or `limit` if that is less. */
static inline uint64_t scan_value(struct reader digits, uint64_t limit)
{
    unsigned __int128 value = 0;
    while (digits.left && value < limit)
        value = value * 10 + (unsigned)(reader_u8(&digits) - '0');
    return value < limit ? (uint64_t)value : limit;
}

#endif
