/* sql/quote.h - writing users' text into SQL so that it stays text. Prefer a bound parameter
 * wherever the grammar takes one. */
#ifndef BROOD_SQL_QUOTE_H
#define BROOD_SQL_QUOTE_H

struct buffer;

void sql_add_name(struct buffer *sql, const char *name);
void sql_add_string(struct buffer *sql, const char *text);

#endif
