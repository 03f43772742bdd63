#include "warehouse/throttle.h"

#include <sodium.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"

struct throttle {
    int burst;
    int64_t pause;
    unsigned char hash_key[crypto_shorthash_KEYBYTES];
    pthread_mutex_t mutex;
    int64_t rested_at[UINT16_MAX + 1]; /* when a key will have all its turns again */
};

struct throttle *throttle_new(int burst, int64_t pause)
{
    struct throttle *throttle = memory_new(1, sizeof *throttle);
    throttle->burst = burst;
    throttle->pause = pause;
    crypto_shorthash_keygen(throttle->hash_key);
    pthread_mutex_init(&throttle->mutex, NULL);
    return throttle;
}

void throttle_free(struct throttle *throttle)
{
    free(throttle);
}

static int64_t *slot_of(struct throttle *throttle, const char *key)
{
    unsigned char hash[crypto_shorthash_BYTES];
    crypto_shorthash(hash, (const unsigned char *)key, strlen(key), throttle->hash_key);
    return &throttle->rested_at[hash[0] << 8 | hash[1]];
}

bool throttle_take(struct throttle *throttle, const char *key)
{
    int64_t *rested_at = slot_of(throttle, key);
    pthread_mutex_lock(&throttle->mutex);
    int64_t now = clock_steady();
    int64_t later = MAX(*rested_at, now) + throttle->pause;
    bool allowed = later - now <= throttle->burst * throttle->pause;
    if (allowed)
        *rested_at = later;
    pthread_mutex_unlock(&throttle->mutex);
    return allowed;
}
