/* api/routes.h - every path that the server answers. */
#ifndef BROOD_API_ROUTES_H
#define BROOD_API_ROUTES_H

#include "api/exchange.h"

/* Returns NULL if there is none; `*path_exists` then tells whether another method has one. The
 * caller owns `*arguments`. */
const struct route *routes_find(const char *method, const char *path, json_t **arguments,
                                bool *path_exists);

#endif
