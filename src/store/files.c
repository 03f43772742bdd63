#include "store/files.h"

#include "store/internal.h"
#include "store/wal.h"

/* Takes `head_lock`, which end_wal_work() releases even if this fails. */
static struct wal *begin_wal_work(struct volume *volume, enum volume_file file, struct error *err)
{
    pthread_mutex_lock(&volume->head_lock);
    if (!volume_check(volume, err))
        return NULL;
    if (!volume->wals[file].wal)
        error_set(err, SQLSTATE_UNDEFINED_FILE, "WAL file does not exist");
    return volume->wals[file].wal;
}

static void end_wal_work(struct volume *volume)
{
    volume_count_frames(volume);
    pthread_mutex_unlock(&volume->head_lock);
}

static bool check_at_end(bool at_end, struct error *err)
{
    return at_end || error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                               "cannot change a WAL file other than at its end");
}

int64_t volume_size(struct volume *volume, enum volume_file file)
{
    if (file == FILE_DATABASE) {
        uint64_t size = blocks_size(volume);
        return size > 0 ? (int64_t)size : -1;
    }
    pthread_mutex_lock(&volume->head_lock);
    const struct wal *wal = volume->wals[file].wal;
    int64_t size = wal ? (int64_t)wal_size(wal) : -1;
    pthread_mutex_unlock(&volume->head_lock);
    return size;
}

bool volume_create(struct volume *volume, enum volume_file file, struct error *err)
{
    pthread_mutex_lock(&volume->head_lock);
    bool ok = volume_check_writable(volume, err);
    if (ok && file != FILE_DATABASE && !volume->wals[file].wal)
        volume->wals[file].wal = wal_new(volume->host, volume->context);
    pthread_mutex_unlock(&volume->head_lock);
    return ok;
}

ssize_t volume_read(struct volume *volume, enum volume_file file, void *bytes, size_t length,
                    uint64_t offset, struct error *err)
{
    if (file == FILE_DATABASE)
        return blocks_read(volume, bytes, length, offset, err);

    struct wal *wal = begin_wal_work(volume, file, err);
    if (wal)
        length = offset < wal_size(wal) ? MIN(length, wal_size(wal) - offset) : 0;
    bool ok = wal && wal_read(wal, bytes, length, offset, err);
    end_wal_work(volume);
    return ok ? (ssize_t)length : -1;
}

bool volume_write(struct volume *volume, enum volume_file file, const void *bytes, size_t length,
                  uint64_t offset, struct error *err)
{
    if (file == FILE_DATABASE)
        return blocks_write(volume, bytes, length, offset, err);

    struct wal *wal = begin_wal_work(volume, file, err);
    bool ok = wal && volume_check_writable(volume, err) &&
              check_at_end(offset == wal_size(wal), err) && wal_append(wal, bytes, length, err);
    end_wal_work(volume);
    return ok;
}

/* A fenced WAL may be cut too: that is how DuckDB rolls back, and it stays in this process. */
bool volume_truncate(struct volume *volume, enum volume_file file, uint64_t size, struct error *err)
{
    if (file == FILE_DATABASE)
        return blocks_truncate(volume, size, err);

    struct wal *wal = begin_wal_work(volume, file, err);
    bool ok = wal && check_at_end(size <= wal_size(wal), err);
    if (ok)
        wal_truncate(wal, size);
    end_wal_work(volume);
    return ok;
}

bool volume_sync(struct volume *volume, enum volume_file file, struct error *err)
{
    if (file == FILE_DATABASE)
        return blocks_sync(volume, err);

    bool ok = begin_wal_work(volume, file, err) && volume_sync_wal(volume, file, err);
    end_wal_work(volume);
    return ok;
}

bool volume_promote(struct volume *volume, enum volume_file file, struct error *err)
{
    bool ok = begin_wal_work(volume, file, err) && volume_check_writable(volume, err);
    if (ok) {
        wal_free(volume->wals[FILE_WAL].wal);
        volume->wals[FILE_WAL] = volume->wals[file];
        volume->wals[file] = (struct wal_file){0};
        /* DuckDB removes a merged checkpoint WAL in a second step. Had a crash come between, the
         * next unfinished checkpoint would replay its commits twice (invariant 4). */
        volume->wals[FILE_CHECKPOINT_WAL].durable = (struct wal_prefix){0};
        ok = volume_publish(volume, NULL, err);
    }
    end_wal_work(volume);
    return ok;
}

bool volume_remove(struct volume *volume, enum volume_file file, struct error *err)
{
    bool ok = begin_wal_work(volume, file, err) && volume_check_writable(volume, err);
    if (ok) {
        struct wal_file *entry = &volume->wals[file];
        bool in_head = file != FILE_RECOVERY_WAL && id_is_set(&entry->durable.object);
        wal_free(entry->wal);
        *entry = (struct wal_file){0};
        ok = !in_head || volume_publish(volume, NULL, err);
    }
    end_wal_work(volume);
    return ok;
}
