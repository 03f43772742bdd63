/* sync/bucket.h - the runs of an S3 connection. Objects pass, one at a time, through the worker's
 * scratch file and this server's HTTP API. */
#ifndef BROOD_SYNC_BUCKET_H
#define BROOD_SYNC_BUCKET_H

#include "s3/s3.h"
#include "sync/job.h"

/* From a connection's options, which it borrows. */
MUST_USE bool bucket_read_options(const json_t *connection, struct s3_options *options,
                                  struct error *err);

MUST_USE bool bucket_run(struct job *job, struct error *err);

#endif
