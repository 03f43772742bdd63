#include "warehouse/passwords.h"

#include <assert.h>
#include <sodium.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "usage/usage.h"

#define SHORTEST_PASSWORD 8
#define LONGEST_PASSWORD  1024
#define HASHES_AT_ONCE    2
#define LONGEST_WAIT      (10 * SECOND)

static_assert(sizeof(struct password_hash) == crypto_pwhash_argon2id_STRBYTES, "a hash fits");

static const struct ration for_target = {10, MINUTE};
static const struct ration for_peer = {30, 10 * SECOND};

struct passwords {
    pthread_mutex_t mutex;
    pthread_cond_t finished;
    int hashing;
};

struct passwords *passwords_new(void)
{
    struct passwords *passwords = memory_new(1, sizeof *passwords);
    pthread_mutex_init(&passwords->mutex, NULL);
    pthread_cond_init(&passwords->finished, NULL);
    return passwords;
}

void passwords_free(struct passwords *passwords)
{
    free(passwords);
}

static bool begin_hash(struct passwords *passwords, struct error *err)
{
    int64_t deadline = clock_steady() + LONGEST_WAIT;
    bool in_time = true;
    pthread_mutex_lock(&passwords->mutex);
    while (passwords->hashing == HASHES_AT_ONCE && in_time)
        in_time = clock_wait(&passwords->finished, &passwords->mutex, deadline);
    bool begun = passwords->hashing < HASHES_AT_ONCE;
    passwords->hashing += begun;
    pthread_mutex_unlock(&passwords->mutex);
    return begun || error_set(err, SQLSTATE_INSUFFICIENT_RESOURCES,
                              "too many passwords are being checked at once");
}

static void end_hash(struct passwords *passwords)
{
    pthread_mutex_lock(&passwords->mutex);
    passwords->hashing--;
    pthread_cond_signal(&passwords->finished);
    pthread_mutex_unlock(&passwords->mutex);
}

static bool compute(const char *password, struct password_hash *hash)
{
    return crypto_pwhash_argon2id_str(hash->text, password, strlen(password),
                                      crypto_pwhash_argon2id_OPSLIMIT_INTERACTIVE,
                                      crypto_pwhash_argon2id_MEMLIMIT_INTERACTIVE) == 0;
}

bool passwords_count_attempt(struct call *call, struct error *err)
{
    return usage_take_attempt(call->warehouse->usage, &for_peer, call->peer, err);
}

bool passwords_hash(struct call *call, const char *password, struct password_hash *hash,
                    struct error *err)
{
    if (strlen(password) < SHORTEST_PASSWORD || strlen(password) > LONGEST_PASSWORD)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "a password must be from %d to %d bytes long", SHORTEST_PASSWORD,
                         LONGEST_PASSWORD);
    if (!begin_hash(call->warehouse->passwords, err))
        return false;
    bool ok = compute(password, hash);
    end_hash(call->warehouse->passwords);
    return ok || error_set(err, SQLSTATE_OUT_OF_MEMORY, "could not hash the password");
}

/* Turns are taken first and given back on success, so that guesses in parallel gain nothing. */
bool passwords_verify(struct call *call, const char *target, const char *hash, const char *password,
                      struct error *err)
{
    struct passwords *passwords = call->warehouse->passwords;
    struct usage *usage = call->warehouse->usage;
    struct secret_hash key = secret_hash(target); /* people type passwords into the wrong field */
    if (!passwords_count_attempt(call, err) ||
        !usage_take_attempt(usage, &for_target, key.text, err) || !begin_hash(passwords, err))
        return false;
    bool matches = hash && crypto_pwhash_argon2id_str_verify(hash, password, strlen(password)) == 0;
    if (!hash)
        compute(password, &(struct password_hash){0});
    end_hash(passwords);

    if (!matches)
        return error_set(err, SQLSTATE_INVALID_PASSWORD, "password authentication failed");
    usage_return_attempt(usage, &for_peer, call->peer);
    usage_return_attempt(usage, &for_target, key.text);
    return true;
}
