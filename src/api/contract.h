/* api/contract.h - what each route takes and returns, as contract.json states it. That file is the
 * source of the OpenAPI document, and operations' bodies are checked against it.
 *
 * Its `calls` are keyed "METHOD /path", and each has a `summary` and perhaps:
 *
 *     query, body, returns   shapes
 *     takes, gives           lists of media types other than JSON
 *
 * A shape is "string", "integer", "number", "boolean", "object" or "any"; a choice such as
 * "on|off"; the Name of one of the file's `shapes`; [shape] for an array; or an object of shapes,
 * in which a field whose name ends in "?" may be absent or null. */
#ifndef BROOD_API_CONTRACT_H
#define BROOD_API_CONTRACT_H

#include "api/exchange.h"

/* These are borrowed, and never change. The first is NULL for a route that is not described. */
const json_t *contract_call(const struct route *route);
const json_t *contract_shapes(void);

/* Refuses a field that the route does not take, or one of the wrong type. What is inside a field,
 * and which fields are needed, is for the operation to judge. */
MUST_USE bool contract_check_body(const struct route *route, const json_t *body, struct error *err);

#endif
