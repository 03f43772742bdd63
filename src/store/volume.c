#include "store/volume.h"

#include "base/memory.h"
#include "store/internal.h"
#include "store/map.h"
#include "store/segments.h"
#include "store/wal.h"

struct volume *volume_new(struct map *map, bool writable, const struct volume_host *host,
                          void *context)
{
    struct volume *volume = memory_new(1, sizeof *volume);
    volume->host = host;
    volume->context = context;
    volume->segments = segments_new(host, context);
    volume->references = 1;
    volume->state = writable ? VOLUME_WRITABLE : VOLUME_READ_ONLY;
    volume->map = map;
    pthread_mutex_init(&volume->sync_lock, NULL);
    pthread_mutex_init(&volume->head_lock, NULL);
    pthread_mutex_init(&volume->map_lock, NULL);

    /* By default a steady stream of block writes would starve a sync. */
    pthread_rwlockattr_t attributes;
    pthread_rwlockattr_init(&attributes);
    pthread_rwlockattr_setkind_np(&attributes, PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
    pthread_rwlock_init(&volume->write_gate, &attributes);
    pthread_rwlockattr_destroy(&attributes);
    tidy_set_allowance(volume);
    return volume;
}

static void volume_free(struct volume *volume)
{
    mapping_release_runs(volume);
    for (size_t i = 0; i < WAL_FILES; i++)
        wal_free(volume->wals[i].wal);
    segments_free(volume->segments);
    map_free(volume->map);
    buffer_free(&volume->first_map);
    pthread_mutex_destroy(&volume->sync_lock);
    pthread_rwlock_destroy(&volume->write_gate);
    pthread_mutex_destroy(&volume->head_lock);
    pthread_mutex_destroy(&volume->map_lock);
    free(volume);
}

struct volume *volume_open(const struct snapshot *snapshot, const struct buffer *map, bool writable,
                           const struct volume_host *host, void *context, struct error *err)
{
    struct map *decoded = map_decode(map->data, map->length, err);
    if (!decoded)
        return NULL;
    struct volume *volume = volume_new(decoded, writable, host, context);
    if (!id_is_set(&snapshot->map))
        buffer_add(&volume->first_map, map->data, map->length);

    for (size_t i = 0; i < WAL_NAMES; i++) {
        const struct wal_prefix *prefix = &snapshot->wals[i];
        if (!id_is_set(&prefix->object))
            continue;
        volume->wals[i] = (struct wal_file){wal_open(host, context, prefix, err), *prefix, true};
        if (!volume->wals[i].wal) {
            volume_free(volume);
            return NULL;
        }
    }
    volume_count_frames(volume);
    return volume;
}

struct volume *volume_retain(struct volume *volume)
{
    volume->references++;
    return volume;
}

void volume_release(struct volume *volume)
{
    if (!volume || --volume->references > 0)
        return;
    const struct volume_host *host = volume->host;
    void *context = volume->context;
    volume_free(volume);
    host->closed(context);
}

bool volume_fail(struct volume *volume, const struct error *cause)
{
    pthread_mutex_lock(&volume->map_lock);
    if (volume->state != VOLUME_FAILED)
        volume->failure = *cause;
    volume->state = VOLUME_FAILED;
    pthread_mutex_unlock(&volume->map_lock);
    return false;
}

bool volume_check(struct volume *volume, struct error *err)
{
    if (volume->state != VOLUME_FAILED)
        return true;
    *err = volume->failure;
    return false;
}

bool volume_check_writable(struct volume *volume, struct error *err)
{
    if (volume->state == VOLUME_WRITABLE)
        return true;
    return volume_check(volume, err) &&
           error_set(err, SQLSTATE_READ_ONLY, "cannot write to a database without its lease");
}

void volume_encode_map(struct volume *volume, struct buffer *out)
{
    pthread_mutex_lock(&volume->map_lock);
    map_encode(volume->map, out);
    pthread_mutex_unlock(&volume->map_lock);
}

void volume_count_frames(struct volume *volume)
{
    size_t frames = 0;
    for (size_t i = 0; i < WAL_NAMES; i++) {
        if (volume->wals[i].wal)
            frames += wal_frames(volume->wals[i].wal);
    }
    volume->wal_frames = frames;
}

size_t volume_wal_frames(struct volume *volume)
{
    return volume->wal_frames;
}

bool volume_publish(struct volume *volume, const struct buffer *map, struct error *err)
{
    if (!volume_check_writable(volume, err))
        return false;
    if (!map && volume->first_map.length > 0)
        map = &volume->first_map;
    struct wal_prefix wals[WAL_NAMES];
    for (size_t i = 0; i < WAL_NAMES; i++)
        wals[i] = volume->wals[i].durable;

    if (!volume->host->publish(volume->context, map, wals, err))
        return volume_fail(volume, err);
    volume->first_map.length = 0;
    return true;
}

bool volume_sync_wal(struct volume *volume, enum volume_file file, struct error *err)
{
    struct wal_file *entry = &volume->wals[file];
    if (!entry->wal || !wal_is_unsynced(entry->wal))
        return volume_check(volume, err);
    if (!volume_check_writable(volume, err))
        return false;

    struct wal_prefix before = entry->durable;
    if (!wal_sync(entry->wal, &entry->durable, err))
        return volume_fail(volume, err);
    entry->inherited = false;
    if (file == FILE_RECOVERY_WAL)
        return true;
    if (!id_equal(&before.object, &entry->durable.object))
        return volume_publish(volume, NULL, err);
    return before.length == entry->durable.length ||
           volume->host->advance(volume->context, &entry->durable, err) || volume_fail(volume, err);
}

/* A checkpoint first syncs a marker to the WAL, unless that holds no commit. In that case DuckDB
 * leaves the file in place, and would refuse to open it beside the newer header. */
void volume_drop_stale_wal(struct volume *volume)
{
    struct wal_file *entry = &volume->wals[FILE_WAL];
    if (!entry->inherited)
        return;
    *entry = (struct wal_file){.wal = entry->wal};
    if (!wal_is_own(entry->wal))
        wal_truncate(entry->wal, 0);
    volume_count_frames(volume);
}

/* DuckDB cannot take back a commit whose sync fails, so the fence syncs what is written. Bytes
 * without a commit record do no harm in the head, and their writer fails at its next write. */
void volume_fence(struct volume *volume)
{
    pthread_mutex_lock(&volume->sync_lock);
    pthread_rwlock_wrlock(&volume->write_gate);
    pthread_mutex_lock(&volume->head_lock);

    struct error err; /* a failure here fails the volume, and so that commit */
    if (volume->state == VOLUME_WRITABLE && volume_sync_wal(volume, FILE_WAL, &err) &&
        volume_sync_wal(volume, FILE_CHECKPOINT_WAL, &err))
        volume->state = VOLUME_READ_ONLY;
    if (volume->host->fenced)
        volume->host->fenced(volume->context);

    pthread_mutex_unlock(&volume->head_lock);
    pthread_rwlock_unlock(&volume->write_gate);
    pthread_mutex_unlock(&volume->sync_lock);
}
