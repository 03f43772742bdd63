/* api/routes.h - every path that the server answers. */
#ifndef BROOD_API_ROUTES_H
#define BROOD_API_ROUTES_H

#include "api/exchange.h"

const struct route *routes_list(size_t *count);

/* Returns NULL if there is none; `allowed` then lists the methods that the path has. The
 * caller owns `*arguments`. */
const struct route *routes_find(const char *method, const char *path, json_t **arguments,
                                struct buffer *allowed);

#endif
