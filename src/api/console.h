/* api/console.h - the web console: its files, and the cookie that keeps a browser signed in.
 *
 * The cookie holds a token, out of the reach of scripts. It counts only on a request with the
 * header Brood-Console, which a page of another origin cannot send along with cookies. */
#ifndef BROOD_API_CONSOLE_H
#define BROOD_API_CONSOLE_H

#include "api/exchange.h"

extern const struct endpoint console_file_endpoint;

/* What a page must know before anybody has signed in. */
extern const struct endpoint server_facts_endpoint;

/* Runs the route's operation, and moves the token that it gives from the reply to the cookie. */
extern const struct endpoint sign_in_endpoint;

/* Puts the request's own token into the cookie. */
extern const struct endpoint token_sign_in_endpoint;

/* Clears the cookie, and ends its token if that came from a login. */
extern const struct endpoint sign_out_endpoint;

/* The token in the cookie, or NULL if there is none or the request may be forged. */
const char *console_token(const struct http_request *request);

#endif
