/* gateway/gateway.h - `brood serve`: the two ports in front of a warehouse. */
#ifndef BROOD_GATEWAY_GATEWAY_H
#define BROOD_GATEWAY_GATEWAY_H

#include <stdbool.h>

#include "base/macros.h"

struct config;
struct error;

/* Serves until SIGTERM or SIGINT, drains, and returns true. Fails only while starting. */
MUST_USE bool gateway_run(const struct config *config, struct error *err);

#endif
