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

MUST_USE bool api_change_identity(struct api *api, struct tls_identity *identity,
                                  struct error *err);

/* Refuses new requests with 503, and lets those that have begun go on. */
void api_drain(struct api *api);
bool api_is_busy(const struct api *api);

/* Cuts off what is still running. Accepts NULL. */
void api_stop(struct api *api);

#endif
