/* cli/admin/rest.h - commands that are one REST call each, described as data.
 *
 * Each operand and option becomes a field, named as rest.c's table says, or else after itself. The
 * path takes the fields that it names; the rest go in the body or, for a GET, the query. */
#ifndef BROOD_CLI_ADMIN_REST_H
#define BROOD_CLI_ADMIN_REST_H

#include "cli/command.h"

struct rest {
    const char *method;
    const char *path; /* {username} is the caller's own unless it is given */

    /* What is printed: a sentence with {fields} of the reply or the request, or else a table. */
    const char *sentence;
    const char *list;    /* the field of the reply that holds the rows, if it is not they itself */
    const char *columns; /* fields, with spaces between; "a.b" reaches into an object */

    /* Optional. The first changes the fields; the second returns rows that the caller owns. */
    bool (*prepare)(struct client *client, json_t *fields, struct error *err);
    json_t *(*tabulate)(const json_t *reply);
};

#define REST(...)                                                                                  \
    .run = rest_run, .detail = &(const struct rest)                                                \
    {                                                                                              \
        __VA_ARGS__                                                                                \
    }

MUST_USE bool rest_run(const struct invocation *call, struct error *err);

/* A GET of `path`, with its {fields} filled in. The caller owns the reply. */
MUST_USE json_t *rest_get(struct client *client, const char *path, const json_t *fields,
                          struct error *err);

/* The array of the text's parts between commas. The caller owns it. */
MUST_USE json_t *rest_split_list(const char *text);

void rest_print_table(const char *columns, const json_t *rows);

#endif
