#include "warehouse/secret.h"

#include <sodium.h>
#include <string.h>

#include "base/id.h"

#define PREFIX       "brood_"
#define RANDOM_BYTES 24

struct secret secret_new(void)
{
    unsigned char noise[RANDOM_BYTES];
    random_bytes(noise, sizeof noise);
    struct secret secret = {PREFIX};
    sodium_bin2hex(secret.text + strlen(PREFIX), sizeof secret.text - strlen(PREFIX), noise,
                   sizeof noise);
    return secret;
}

/* A secret is random, so one round of SHA-256 is enough, and the time that a look-up takes tells
 * nothing about it. */
struct secret_hash secret_hash(const char *secret)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    crypto_hash_sha256(digest, (const unsigned char *)secret, strlen(secret));
    struct secret_hash hash;
    sodium_bin2hex(hash.text, sizeof hash.text, digest, sizeof digest);
    return hash;
}

bool secret_is_in(const char *text)
{
    while ((text = strstr(text, PREFIX))) {
        text += strlen(PREFIX);
        if (strspn(text, "0123456789abcdef") >= RANDOM_BYTES)
            return true;
    }
    return false;
}
