/* api/api.h - the HTTP interface to a warehouse. */
#ifndef BROOD_API_API_H
#define BROOD_API_API_H

#include "http/server.h"

struct api;
struct config;
struct warehouse;

/* As http_start(). `config` and `warehouse` are borrowed. */
MUST_USE struct api *api_start(const struct config *config, struct warehouse *warehouse,
                               int *listen_fd, struct tls_identity *identity, struct error *err);

/* Accepts NULL. */
void api_stop(struct api *api);

#endif
