/* http/accept.h - choosing a media type by a request's Accept header. */
#ifndef BROOD_HTTP_ACCEPT_H
#define BROOD_HTTP_ACCEPT_H

#include <stddef.h>

/* The index of the offer that the client likes best, the earlier of equals; or -1 if it takes
 * none. `header` may be NULL. An offer's parameters, such as a charset, are not compared. */
int accept_choose(const char *header, const char *const *offers, size_t count);

#endif
