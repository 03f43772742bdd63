#include "s3/signature.h"

#include <sodium.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

#define ALGORITHM      "AWS4-HMAC-SHA256"
#define PAYLOAD        "UNSIGNED-PAYLOAD"
#define SIGNED_HEADERS "host;x-amz-content-sha256;x-amz-date"

struct digest {
    unsigned char bytes[crypto_hash_sha256_BYTES];
};

struct hex {
    char text[2 * crypto_hash_sha256_BYTES + 1];
};

static struct hex hex_of(struct digest digest)
{
    struct hex hex;
    sodium_bin2hex(hex.text, sizeof hex.text, digest.bytes, sizeof digest.bytes);
    return hex;
}

static struct digest hash(const char *text)
{
    struct digest digest;
    crypto_hash_sha256(digest.bytes, (const unsigned char *)text, strlen(text));
    return digest;
}

static struct digest hmac(const void *key, size_t key_length, const char *text)
{
    struct digest digest;
    crypto_auth_hmacsha256_state state;
    crypto_auth_hmacsha256_init(&state, key, key_length);
    crypto_auth_hmacsha256_update(&state, (const unsigned char *)text, strlen(text));
    crypto_auth_hmacsha256_final(&state, digest.bytes);
    return digest;
}

static struct digest sign(const struct s3_options *options, const char *day, const char *text)
{
    char *secret = text_format("AWS4%s", options->secret_access_key);
    struct digest digest = hmac(secret, strlen(secret), day);
    const char *const steps[] = {options->region, "s3", "aws4_request", text};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        digest = hmac(digest.bytes, sizeof digest.bytes, steps[i]);
    free(secret);
    return digest;
}

struct curl_slist *signature_headers(const struct s3_options *options, const char *method,
                                     const char *path, const char *query)
{
    char now[sizeof "20270102T070413Z"], day[sizeof "20270102"];
    strftime(now, sizeof now, "%Y%m%dT%H%M%SZ", gmtime_r(&(time_t){time(NULL)}, &(struct tm){0}));
    text_write(day, sizeof day, "%.8s", now);

    char *scope = text_format("%s/%s/s3/aws4_request", day, options->region);
    char *request = text_format("%s\n%s\n%s\nhost:%s\nx-amz-content-sha256:" PAYLOAD
                                "\nx-amz-date:%s\n\n" SIGNED_HEADERS "\n" PAYLOAD,
                                method, path, query, options->endpoint.authority, now);
    char *statement = text_format(ALGORITHM "\n%s\n%s\n%s", now, scope, hex_of(hash(request)).text);
    char *lines[] = {
        text_format("Host: %s", options->endpoint.authority),
        text_format("x-amz-date: %s", now),
        text_copy("x-amz-content-sha256: " PAYLOAD),
        text_format("Authorization: " ALGORITHM " Credential=%s/%s, SignedHeaders=" SIGNED_HEADERS
                    ", Signature=%s",
                    options->access_key_id, scope, hex_of(sign(options, day, statement)).text),
    };
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        headers = curl_slist_append(headers, lines[i]);
        free(lines[i]);
    }
    free(statement);
    free(request);
    free(scope);
    return headers;
}
