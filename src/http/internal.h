/* http/internal.h - what the server's connections and their requests share. */
#ifndef BROOD_HTTP_INTERNAL_H
#define BROOD_HTTP_INTERNAL_H

#include <microhttpd.h>
#include <sys/queue.h>

#include "http/server.h"

#define NO_DEADLINE INT64_MAX

/* One connection. */
struct client {
    const struct http_options *options;
    int fd;
    bool is_surplus; /* beyond the limit, and only to be told so */

    /* When it is cut off, by clock_steady(). There is none while the server is the one to wait for.
     * The library's own timeout would let a client hold a thread with a byte a minute. */
    _Atomic int64_t deadline;
    LIST_ENTRY(client) entry;
};

/* The library's callbacks for a request. */
void *request_on_uri(void *context, const char *uri, struct MHD_Connection *connection);
enum MHD_Result request_on_progress(void *context, struct MHD_Connection *connection,
                                    const char *url, const char *method, const char *version,
                                    const char *bytes, size_t *length, void **slot);
void request_on_completed(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_RequestTerminationCode how);

#endif
