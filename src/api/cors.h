/* api/cors.h - lets pages from the origins that the operator lists call the server. Tokens travel
 * in a header, never in a cookie, so no origin is sent credentials that it does not hold itself. */
#ifndef BROOD_API_CORS_H
#define BROOD_API_CORS_H

#include "http/server.h"

/* `origins` is a list with commas, in which "*" stands for all; or NULL. */

/* If the request is a preflight from such an origin, replies to it and returns true. */
bool cors_answer_preflight(const char *origins, struct http_request *request);

/* Call it for every reply. */
void cors_add_headers(const char *origins, struct http_request *request);

#endif
