#include "api/cors.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

/* The request's origin, or NULL. */
static const char *listed_origin(const char *origins, const struct http_request *request)
{
    const char *origin = origins ? http_header(request, "Origin") : NULL;
    while (origin && *(origins += strspn(origins, ", "))) {
        size_t length = strcspn(origins, ", ");
        if ((length == 1 && *origins == '*') ||
            (length == strlen(origin) && strncasecmp(origins, origin, length) == 0))
            return origin;
        origins += length;
    }
    return NULL;
}

bool cors_answer_preflight(const char *origins, struct http_request *request)
{
    if (!text_equal(http_method(request), "OPTIONS") || !listed_origin(origins, request))
        return false;
    http_reply(request, 204, "text/plain", "", 0);
    http_add_header(request, "Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, PATCH, DELETE");
    http_add_header(request, "Access-Control-Allow-Headers", "Authorization, *");
    http_add_header(request, "Access-Control-Max-Age", "7200");
    return true;
}

void cors_add_headers(const char *origins, struct http_request *request)
{
    if (origins)
        http_add_header(request, "Vary", "Origin");
    const char *origin = listed_origin(origins, request);
    if (!origin)
        return;
    http_add_header(request, "Access-Control-Allow-Origin", origin);
    http_add_header(request, "Access-Control-Expose-Headers", "*");
}
