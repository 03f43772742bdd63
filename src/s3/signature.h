/* s3/signature.h - AWS Signature Version 4. libcurl's own signs paths and queries wrongly before
 * version 8. */
#ifndef BROOD_S3_SIGNATURE_H
#define BROOD_S3_SIGNATURE_H

#include <curl/curl.h>

#include "s3/s3.h"

/* The headers that authenticate a request now, for the caller to free. `path` and `query` are
 * already encoded, and the query's keys sorted. The body is left to TLS. */
MUST_USE struct curl_slist *signature_headers(const struct s3_options *options, const char *method,
                                              const char *path, const char *query);

#endif
