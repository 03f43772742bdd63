/* warehouse/vault.h - seals what the server must be able to read back, such as the credentials of
 * another server. The key is a file in the data folder or a cluster's bucket, so the catalog alone
 * gives nothing away. */
#ifndef BROOD_WAREHOUSE_VAULT_H
#define BROOD_WAREHOUSE_VAULT_H

#include <jansson.h>

#include "base/error.h"

struct depot;
struct vault;

/* Makes the key if there is none. `depot` is NULL on one machine. */
MUST_USE struct vault *vault_open(int folder_fd, struct depot *depot, struct error *err);

/* Accepts NULL. */
void vault_close(struct vault *vault);

/* What is sealed for one `owner` does not open for another. The caller frees the text. */
MUST_USE char *vault_seal(const struct vault *vault, const char *owner, const json_t *secrets);
MUST_USE json_t *vault_unseal(const struct vault *vault, const char *owner, const char *sealed,
                              struct error *err);

#endif
