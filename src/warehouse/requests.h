/* warehouse/requests.h - what a duckling may ask of the gateway. Its identity comes from its
 * socket, every request is authorized again, and a malformed one ends that duckling alone. */
#ifndef BROOD_WAREHOUSE_REQUESTS_H
#define BROOD_WAREHOUSE_REQUESTS_H

#include "flock/duckling.h"

/* Its context is the warehouse. */
extern const struct duckling_handler requests_handler;

#endif
