/* load/plan.h - what is known about a file's columns, and the SQL that learns more or reads them.
 *
 * Each column starts out with every reading that it may have, and loses those that a value does not
 * fit. One that has none left stays text, which loses nothing. No I/O. */
#ifndef BROOD_LOAD_PLAN_H
#define BROOD_LOAD_PLAN_H

#include <jansson.h>

#include "base/buffer.h"
#include "load/reading.h"

struct error;

/* Ends the message of a query that meets a row of totals. */
#define PLAN_TOTALS "looks like a row of totals"

struct plan_column {
    char *name;       /* "" if the file gives none */
    char *table_type; /* of the column that it is appended to, or NULL */
    readings possible;
    readings chosen; /* one; or two that rival each other; or none */
    char *example;   /* a value that fits */
    char *misfit;    /* the value that made it text */
};

struct plan {
    struct plan_column *columns;
    size_t count;
    char *rows;         /* a query whose columns are c0, c1 and so on */
    bool is_delimited;  /* so that rows may be blank, or hold totals */
    bool prefers_point; /* as a file does whose fields commas separate */
    const char *totals; /* "keep", "drop" or NULL */
};

void plan_add_column(struct plan *plan, const char *name, readings possible);
void plan_free(struct plan *plan);

/* Leaves a column only the readings that suit a table's column of that type. */
void plan_aim(struct plan_column *column, const char *table_type);

/* Makes each column's choice. Returns whether any column has one. */
bool plan_choose(struct plan *plan);

/* A query for values that do not fit their column's choice, in the first rows or in all. */
void plan_add_survey(struct buffer *sql, const struct plan *plan, bool is_sample);

/* Takes the survey's rows, which may be hostile. Returns whether they ruled anything out. */
bool plan_learn(struct plan *plan, const json_t *rows);

/* Fails if a column can be read in two ways. */
MUST_USE bool plan_check(const struct plan *plan, struct error *err);

/* The query that reads the file. It fails on a value that does not fit. */
void plan_add_query(struct buffer *sql, const struct plan *plan);

/* Appends what the user should know about the choices. */
void plan_add_notes(json_t *notes, const struct plan *plan);

#endif
