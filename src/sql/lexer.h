/* sql/lexer.h - splits SQL into tokens where DuckDB would, without judging it. The lexer never
 * fails and never allocates: a string or comment left open runs to the end of the text. */
#ifndef BROOD_SQL_LEXER_H
#define BROOD_SQL_LEXER_H

#include <stdbool.h>
#include <stddef.h>

#include "base/macros.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,      /* a keyword or a bare name */
    TOKEN_QUOTED,    /* "a name" */
    TOKEN_STRING,    /* 'text', E'text' or $tag$text$tag$ */
    TOKEN_NUMBER,    /* without its sign */
    TOKEN_PARAMETER, /* $1, $name or ? */
    TOKEN_SYMBOL,    /* one character of punctuation or of an operator, or :: */
    TOKEN_UNCLOSED,  /* a string, quoted name or comment that never ends */
};

/* Points into the text. */
struct token {
    enum token_kind kind;
    const char *start;
    size_t length;
};

/* A position in the text. Copy it to look ahead or to go back. */
struct lexer {
    const char *next;
    const char *end;
};

struct lexer lexer_of(const char *text, size_t length);

/* Skips white space and comments. */
struct token lexer_next(struct lexer *lexer);
struct token lexer_peek(const struct lexer *lexer);

/* Moves past `phrase`, keywords and symbols with single spaces between them, if all of it comes
 * next: lexer_accept(&lexer, "IF NOT EXISTS"). */
bool lexer_accept(struct lexer *lexer, const char *phrase);

/* Takes the next statement, from its first token to its last and without the semicolon. Empty
 * statements are skipped. Returns false when none is left. */
bool lexer_next_statement(struct lexer *lexer, struct lexer *statement);

/* Whether the token is that keyword, in any letter case, or that symbol. */
bool token_is(struct token token, const char *spelling);

bool token_is_name(struct token token);

/* 1 for an opening bracket of any kind, -1 for a closing one, and otherwise 0. */
int token_nesting(struct token token);

/* What a name or string stands for, without quotes and escapes; any other token as it is
 * written. The caller frees it. */
MUST_USE char *token_value(struct token token);

#endif
