#include "sql/lexer.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "base/buffer.h"
#include "base/memory.h"

struct lexer lexer_of(const char *text, size_t length)
{
    return (struct lexer){.next = text, .end = text + length};
}

static unsigned char byte_at(const struct lexer *lexer, size_t ahead)
{
    return ahead < (size_t)(lexer->end - lexer->next) ? (unsigned char)lexer->next[ahead] : 0;
}

static bool comes_next(const struct lexer *lexer, const char *pair)
{
    return byte_at(lexer, 0) == pair[0] && byte_at(lexer, 1) == pair[1];
}

/* DuckDB reads the Unicode spaces as blanks too. Returns the width of the blank that is next. */
static size_t blank_width(const struct lexer *lexer)
{
    unsigned char first = byte_at(lexer, 0);
    if (first < 0x80)
        return isspace(first) ? 1 : 0;
    if (first == 0xC2)
        return byte_at(lexer, 1) == 0xA0 ? 2 : 0;
    unsigned bytes = (unsigned)first << 16 | (unsigned)byte_at(lexer, 1) << 8 | byte_at(lexer, 2);
    bool blank = (bytes >= 0xE28080 && bytes <= 0xE2808F) || bytes == 0xE280AF ||
                 bytes == 0xE2819F || bytes == 0xE281A0 || bytes == 0xE38080 || bytes == 0xEFBBBF;
    return blank ? 3 : 0;
}

static bool at_letter(const struct lexer *lexer)
{
    unsigned char byte = byte_at(lexer, 0);
    return isalpha(byte) || byte == '_' || (byte >= 0x80 && blank_width(lexer) == 0);
}

static bool at_digit(const struct lexer *lexer)
{
    return isdigit(byte_at(lexer, 0));
}

/* Block comments nest. Returns false, and does not move, if it never ends. */
static bool skip_block_comment(struct lexer *lexer)
{
    struct lexer ahead = *lexer;
    size_t depth = 0;
    while (ahead.next < ahead.end) {
        if (comes_next(&ahead, "/*")) {
            depth++;
            ahead.next += 2;
        } else if (comes_next(&ahead, "*/")) {
            ahead.next += 2;
            if (--depth == 0) {
                *lexer = ahead;
                return true;
            }
        } else {
            ahead.next++;
        }
    }
    return false;
}

static void skip_blanks_and_comments(struct lexer *lexer)
{
    for (;;) {
        size_t width = blank_width(lexer);
        if (width > 0) {
            lexer->next += width;
        } else if (comes_next(lexer, "--")) {
            while (lexer->next < lexer->end && *lexer->next != '\n' && *lexer->next != '\r')
                lexer->next++;
        } else if (!comes_next(lexer, "/*") || !skip_block_comment(lexer)) {
            return;
        }
    }
}

static enum token_kind scan_quoted(struct lexer *lexer, bool backslash_escapes)
{
    char quote = *lexer->next++;
    while (lexer->next < lexer->end) {
        char byte = *lexer->next++;
        bool escapes_next =
            byte == quote ? byte_at(lexer, 0) == quote : backslash_escapes && byte == '\\';
        if (escapes_next && lexer->next < lexer->end)
            lexer->next++;
        else if (byte == quote)
            return quote == '"' ? TOKEN_QUOTED : TOKEN_STRING;
    }
    return TOKEN_UNCLOSED;
}

static enum token_kind scan_dollar(struct lexer *lexer)
{
    const char *tag = lexer->next++;
    bool numbered = at_digit(lexer);
    while (at_digit(lexer) || (!numbered && at_letter(lexer)))
        lexer->next++;
    if (numbered || byte_at(lexer, 0) != '$')
        return lexer->next - tag > 1 ? TOKEN_PARAMETER : TOKEN_SYMBOL;

    size_t tag_length = (size_t)(++lexer->next - tag);
    const char *close = memmem(lexer->next, (size_t)(lexer->end - lexer->next), tag, tag_length);
    lexer->next = close ? close + tag_length : lexer->end;
    return close ? TOKEN_STRING : TOKEN_UNCLOSED;
}

static void scan_number(struct lexer *lexer)
{
    while (at_digit(lexer) || byte_at(lexer, 0) == '.' || byte_at(lexer, 0) == '_')
        lexer->next++;
    size_t sign = byte_at(lexer, 1) == '+' || byte_at(lexer, 1) == '-' ? 1 : 0;
    if (tolower(byte_at(lexer, 0)) == 'e' && isdigit(byte_at(lexer, 1 + sign))) {
        lexer->next += 1 + sign;
        while (at_digit(lexer))
            lexer->next++;
    }
}

static enum token_kind scan(struct lexer *lexer)
{
    unsigned char first = byte_at(lexer, 0);
    if (lexer->next == lexer->end)
        return TOKEN_END;
    if (first == '\'' || first == '"')
        return scan_quoted(lexer, false);
    if (tolower(first) == 'e' && byte_at(lexer, 1) == '\'') {
        lexer->next++;
        return scan_quoted(lexer, true);
    }
    if (first == '$')
        return scan_dollar(lexer);
    if (isdigit(first) || (first == '.' && isdigit(byte_at(lexer, 1)))) {
        scan_number(lexer);
        return TOKEN_NUMBER;
    }
    if (at_letter(lexer)) {
        while (at_letter(lexer) || at_digit(lexer) || byte_at(lexer, 0) == '$')
            lexer->next++;
        return TOKEN_WORD;
    }
    if (comes_next(lexer, "/*")) {
        lexer->next = lexer->end;
        return TOKEN_UNCLOSED;
    }
    lexer->next += comes_next(lexer, "::") ? 2 : 1;
    return first == '?' ? TOKEN_PARAMETER : TOKEN_SYMBOL;
}

struct token lexer_next(struct lexer *lexer)
{
    skip_blanks_and_comments(lexer);
    struct token token = {.start = lexer->next};
    token.kind = scan(lexer);
    token.length = (size_t)(lexer->next - token.start);
    return token;
}

struct token lexer_peek(const struct lexer *lexer)
{
    struct lexer ahead = *lexer;
    return lexer_next(&ahead);
}

static bool is_spelled(struct token token, const char *spelling, size_t length)
{
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) && token.length == length &&
           strncasecmp(token.start, spelling, length) == 0;
}

bool token_is(struct token token, const char *spelling)
{
    return is_spelled(token, spelling, strlen(spelling));
}

bool token_is_name(struct token token)
{
    return token.kind == TOKEN_WORD || token.kind == TOKEN_QUOTED;
}

int token_nesting(struct token token)
{
    bool opens = token_is(token, "(") || token_is(token, "[") || token_is(token, "{");
    bool closes = token_is(token, ")") || token_is(token, "]") || token_is(token, "}");
    return opens - closes;
}

bool lexer_accept(struct lexer *lexer, const char *phrase)
{
    struct lexer ahead = *lexer;
    while (*phrase) {
        size_t length = strcspn(phrase, " ");
        if (!is_spelled(lexer_next(&ahead), phrase, length))
            return false;
        phrase += length + (phrase[length] == ' ');
    }
    *lexer = ahead;
    return true;
}

bool lexer_next_statement(struct lexer *lexer, struct lexer *statement)
{
    struct token token;
    do
        token = lexer_next(lexer);
    while (token_is(token, ";"));

    *statement = lexer_of(token.start, 0);
    for (; token.kind != TOKEN_END && !token_is(token, ";"); token = lexer_next(lexer))
        statement->end = token.start + token.length;
    return statement->end > statement->next;
}

/* Reads up to `most` digits of `base` from `body`. */
static char escaped_number(struct lexer *body, int base, size_t most)
{
    char digits[4] = {0};
    for (size_t i = 0; i < most; i++)
        digits[i] = (char)byte_at(body, i);
    char *end = digits;
    long value = isxdigit((unsigned char)digits[0]) ? strtol(digits, &end, base) : 'x';
    body->next += end - digits;
    return (char)value;
}

/* The byte that an escape stands for. `body` is just past the backslash. */
static char unescape(struct lexer *body)
{
    static const char letters[] = "bfnrt";
    char byte = *body->next;
    if (byte >= '0' && byte <= '7')
        return escaped_number(body, 8, 3);
    body->next++;
    if (byte == 'x')
        return escaped_number(body, 16, 2);
    const char *letter = memchr(letters, byte, sizeof letters - 1);
    if (letter)
        return "\b\f\n\r\t"[letter - letters];
    return byte;
}

char *token_value(struct token token)
{
    if (token.kind != TOKEN_QUOTED && token.kind != TOKEN_STRING)
        return memory_copy(token.start, token.length);
    if (token.start[0] == '$') {
        const char *tag_end = memchr(token.start + 1, '$', token.length - 1);
        size_t tag_length = (size_t)(tag_end + 1 - token.start);
        return memory_copy(tag_end + 1, token.length - 2 * tag_length);
    }

    char quote = token.start[token.length - 1];
    bool backslash_escapes = token.start[0] != quote;
    struct lexer body = {token.start + 1 + backslash_escapes, token.start + token.length - 1};
    struct buffer value = {0};
    while (body.next < body.end) {
        char byte = *body.next++;
        if (byte == quote)
            body.next++;
        else if (backslash_escapes && byte == '\\')
            byte = unescape(&body);
        buffer_add(&value, &byte, 1);
    }
    return buffer_text(&value);
}
