/* net/tls.h - the server's certificate. */
#ifndef BROOD_NET_TLS_H
#define BROOD_NET_TLS_H

#include <openssl/types.h>
#include <stdbool.h>

#include "base/buffer.h"

struct error;

/* Zeroed, it is empty. */
struct tls_identity {
    struct buffer certificates; /* PEM */
    struct buffer key;
};

MUST_USE bool tls_identity_read(struct tls_identity *identity, int dir_fd, const char *certificates,
                                const char *key, struct error *err);

/* Reads the self-signed certificate in that folder, making one for this machine if need be. */
MUST_USE bool tls_identity_self_signed(struct tls_identity *identity, int dir_fd,
                                       struct error *err);

void tls_identity_free(struct tls_identity *identity);

/* For Postgres clients. The caller frees it with SSL_CTX_free(). */
MUST_USE SSL_CTX *tls_context_new(const struct tls_identity *identity, struct error *err);

/* For both ends of a connection between nodes, with a new key. It demands a certificate and trusts
 * any, so the caller must compare the peer's fingerprint. */
MUST_USE SSL_CTX *tls_context_for_peers(struct error *err);

struct tls_fingerprint {
    char text[65];
};

/* SHA-256 of the certificate's public key. */
struct tls_fingerprint tls_fingerprint(const X509 *certificate);

#endif
