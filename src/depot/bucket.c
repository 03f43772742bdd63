#include "depot/bucket.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/metrics.h"
#include "base/text.h"
#include "config/config.h"
#include "s3/s3.h"
#include "store/objects.h"

#define MOST_IDLE     32 /* connections */
#define FIRST_PAUSE   (20 * MILLISECOND)
#define LONGEST_PAUSE SECOND
#define STALLS        4 /* that fit in the timeout */

struct bucket {
    struct s3_options options;
    char *name;
    char *prefix; /* empty, or ends with a slash */

    pthread_mutex_t mutex;
    struct s3 *idle[MOST_IDLE];
    size_t idle_count;
};

static bool parse_url(struct bucket *bucket, const char *url, struct error *err)
{
    const char *name = text_after(url, "s3://");
    if (!name)
        return error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "it must be s3://BUCKET[/PREFIX]");
    size_t length = strcspn(name, "/");
    const char *prefix = name + length + strspn(name + length, "/");
    bucket->name = memory_copy(name, length);
    bucket->prefix = text_format("%s%s", prefix, *prefix && url[strlen(url) - 1] != '/' ? "/" : "");
    return true;
}

static bool configure(struct bucket *bucket, const struct config *config, struct error *err)
{
    if (!parse_url(bucket, config->store, err))
        return false;
    if (!config->s3_access_key_id || !config->s3_secret_access_key) {
        error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "there are no credentials for it");
        return error_hint(err, "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.");
    }
    bucket->options = (struct s3_options){
        .region = config->s3_region,
        .bucket = bucket->name,
        .access_key_id = config->s3_access_key_id,
        .secret_access_key = config->s3_secret_access_key,
        .authorities = config->s3_ca,
        .timeout = config->store_timeout,
        .stall = config->store_timeout / STALLS,
    };
    return s3_check_names(&bucket->options, err) &&
           s3_parse_endpoint(config->s3_endpoint, config->s3_region, &bucket->options.endpoint,
                             err);
}

struct bucket *bucket_open(const struct config *config, struct error *err)
{
    struct bucket *bucket = memory_new(1, sizeof *bucket);
    pthread_mutex_init(&bucket->mutex, NULL);
    if (configure(bucket, config, err))
        return bucket;
    error_prefix(err, "cannot use the store");
    bucket_close(bucket);
    return NULL;
}

void bucket_close(struct bucket *bucket)
{
    if (!bucket)
        return;
    for (size_t i = 0; i < bucket->idle_count; i++)
        s3_close(bucket->idle[i]);
    free(bucket->prefix);
    free(bucket->name);
    free(bucket);
}

/* One request, over all the times that it is tried. */
struct effort {
    struct bucket *bucket;
    struct s3 *s3;
    char *key;
    int64_t deadline;
    int64_t pause;
};

static bool begin(struct effort *effort, struct bucket *bucket, const char *key, struct error *err)
{
    pthread_mutex_lock(&bucket->mutex);
    struct s3 *s3 = bucket->idle_count > 0 ? bucket->idle[--bucket->idle_count] : NULL;
    pthread_mutex_unlock(&bucket->mutex);
    if (!s3 && !(s3 = s3_open(&bucket->options, err)))
        return false;
    *effort = (struct effort){bucket, s3, text_format("%s%s", bucket->prefix, key),
                              clock_steady() + bucket->options.timeout, FIRST_PAUSE};
    metric_add(METRIC_STORE_REQUESTS, 1);
    return true;
}

/* Pauses if so, for a time that differs among those who failed together. */
static bool should_retry(struct effort *effort, const struct error *err)
{
    if (!error_is(err, SQLSTATE_CONNECTION_FAILURE) ||
        clock_steady() + effort->pause >= effort->deadline)
        return false;
    uint32_t chance;
    random_bytes(&chance, sizeof chance);
    usleep((useconds_t)(effort->pause / 2 + chance % (effort->pause / 2)));
    effort->pause = MIN(2 * effort->pause, LONGEST_PAUSE);
    metric_add(METRIC_STORE_RETRIES, 1);
    return true;
}

/* A refusal of the server's credentials must not read as a refusal of the client's. */
static bool end(struct effort *effort, bool ok, struct error *err)
{
    struct bucket *bucket = effort->bucket;
    pthread_mutex_lock(&bucket->mutex);
    bool is_kept = bucket->idle_count < MOST_IDLE;
    if (is_kept)
        bucket->idle[bucket->idle_count++] = effort->s3;
    pthread_mutex_unlock(&bucket->mutex);
    if (!is_kept)
        s3_close(effort->s3);
    free(effort->key);

    if (ok || error_is(err, SQLSTATE_UNDEFINED_OBJECT) ||
        error_is(err, SQLSTATE_SERIALIZATION_FAILURE))
        return ok;
    struct error cause = *err;
    return error_set(err, SQLSTATE_IO_ERROR, STORE_FAILURE ": %s", cause.message);
}

bool bucket_read(struct bucket *bucket, const char *key, uint64_t offset, size_t length,
                 struct buffer *out, struct error *err)
{
    struct effort effort;
    if (!begin(&effort, bucket, key, err))
        return false;
    size_t before = out->length;
    bool ok;
    do
        ok = s3_read(effort.s3, effort.key, offset, length, out, err);
    while (!ok && should_retry(&effort, err));
    metric_add(METRIC_STORE_READ_BYTES, (int64_t)(out->length - before));
    return end(&effort, ok, err);
}

bool bucket_write(struct bucket *bucket, const char *key, const struct buffer *bytes, bool only_new,
                  struct error *err)
{
    struct effort effort;
    if (!begin(&effort, bucket, key, err))
        return false;
    bool ok;
    do
        ok = s3_write(effort.s3, effort.key, bytes, only_new, err);
    while (!ok && should_retry(&effort, err));
    metric_add(METRIC_STORE_WRITTEN_BYTES, ok ? (int64_t)bytes->length : 0);
    return end(&effort, ok, err);
}

bool bucket_delete(struct bucket *bucket, const char *key, struct error *err)
{
    struct effort effort;
    if (!begin(&effort, bucket, key, err))
        return false;
    bool ok;
    do
        ok = s3_delete(effort.s3, effort.key, err);
    while (!ok && should_retry(&effort, err));
    return end(&effort, ok, err);
}

/* Replaces `*page`, which is NULL for the first, with the one that follows. */
static bool list_page(struct bucket *bucket, const char *folder, char **page, struct buffer *ids,
                      struct error *err)
{
    struct effort effort;
    if (!begin(&effort, bucket, folder, err))
        return false;
    json_auto_t *listing = NULL;
    do
        listing = s3_list(effort.s3, effort.key, *page, err);
    while (!listing && should_retry(&effort, err));

    size_t i;
    const json_t *object;
    json_array_foreach (json_object_get(listing, "objects"), i, object) {
        struct id id = id_parse(text_after(field_text(object, "key"), effort.key));
        if (id_is_set(&id))
            buffer_add(ids, &id, sizeof id);
    }
    free(*page);
    *page = text_copy(field_text(listing, "next"));
    return end(&effort, listing != NULL, err);
}

bool bucket_list(struct bucket *bucket, const char *folder, struct buffer *ids, struct error *err)
{
    char *page = NULL;
    bool ok;
    do
        ok = list_page(bucket, folder, &page, ids, err);
    while (ok && page);
    free(page);
    return ok;
}
