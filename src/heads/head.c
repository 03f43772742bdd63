#include "heads/head.h"

#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/config.h"
#include "flock/duckling.h"
#include "store/objects.h"
#include "store/snapshot_json.h"

#define RECALL_GRACE (10 * SECOND) /* beyond its patience, before a silent holder is killed */
#define MOST_MOMENTS 4096          /* unsaved; beyond that the newest replaces the one before */

struct contender {
    TAILQ_ENTRY(contender) link;
};

struct head {
    struct id database_id;
    struct heads *heads;
    UT_hash_handle hh;

    pthread_mutex_t saving; /* of moments; taken before `mutex` */
    pthread_mutex_t mutex;  /* for the rest; taken before the catalog's write lock */
    bool loaded;
    struct record record;
    struct moment newest;
    struct buffer moments; /* that are not saved yet */

    struct snapshot offered; /* to readers that accept some staleness */
    int64_t offered_at;      /* when that was last seen to be the head; 0 if there is no offer */

    struct definitions_tag offered_tag;

    bool leased;
    uint64_t fence;
    struct duckling *holder;
    int64_t hold;
    TAILQ_HEAD(, contender) contenders;
    pthread_cond_t changed;
};

struct heads {
    const struct config *config;
    struct objects *objects;
    pthread_mutex_t mutex;
    struct head *table;
};

struct heads *heads_new(const struct config *config, struct objects *objects)
{
    struct heads *heads = memory_new(1, sizeof *heads);
    heads->config = config;
    heads->objects = objects;
    pthread_mutex_init(&heads->mutex, NULL);
    return heads;
}

void heads_free(struct heads *heads)
{
    if (!heads)
        return;
    struct head *head = heads->table;
    HASH_CLEAR(hh, heads->table);
    while (head) {
        struct head *next = head->hh.next;
        buffer_free(&head->moments);
        free(head);
        head = next;
    }
    free(heads);
}

static struct head *lock_head(struct heads *heads, const struct id *database_id)
{
    pthread_mutex_lock(&heads->mutex);
    struct head *head;
    HASH_FIND(hh, heads->table, database_id, sizeof *database_id, head);
    if (!head) {
        head = memory_new(1, sizeof *head);
        head->database_id = *database_id;
        head->heads = heads;
        pthread_mutex_init(&head->saving, NULL);
        pthread_mutex_init(&head->mutex, NULL);
        pthread_cond_init(&head->changed, NULL);
        TAILQ_INIT(&head->contenders);
        HASH_ADD(hh, heads->table, database_id, sizeof *database_id, head);
    }
    pthread_mutex_unlock(&heads->mutex);
    pthread_mutex_lock(&head->mutex);
    return head;
}

static void note_moment(struct head *head, int64_t at)
{
    if (head->newest.at && snapshot_equal(&head->newest.snapshot, &head->record.snapshot))
        return;
    head->newest = (struct moment){MAX(at, head->newest.at + 1), head->record.snapshot};
    if (head->moments.length == MOST_MOMENTS * sizeof head->newest)
        head->moments.length -= sizeof head->newest;
    buffer_add(&head->moments, &head->newest, sizeof head->newest);
}

/* Finds out how far a writer that has gone got. */
static bool recover(struct head *head, struct catalog *catalog, struct error *err)
{
    for (size_t i = 0; i < WAL_NAMES; i++) {
        if ((head->record.growing_wals & 1U << i) &&
            !objects_recover_wal(head->heads->objects, &head->record.snapshot.wals[i], err))
            return false;
    }
    /* If this is not saved, as on a full disk, the next start just reads the WAL again. */
    head->record.growing_wals = 0;
    record_save(catalog, &head->record);
    catalog_forgive(catalog);
    return true;
}

/* Commits since the record was saved at `time` show only in when their WAL was last written. */
static int64_t last_commit_time(const struct head *head, int64_t time)
{
    for (size_t i = 0; i < WAL_NAMES; i++) {
        if (!(head->record.growing_wals & 1U << i))
            continue;
        struct error left_to_recovery;
        struct stat status;
        int fd = objects_read(head->heads->objects, OBJECT_WAL,
                              &head->record.snapshot.wals[i].object, &left_to_recovery);
        if (fd >= 0 && fstat(fd, &status) == 0)
            time = MAX(time, status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000);
        file_close(&fd);
    }
    return time;
}

static bool settle(struct head *head, struct catalog *catalog, struct error *err)
{
    if (!catalog_ok(catalog, err))
        return false;
    if (!head->loaded && !record_load(catalog, &head->database_id, &head->record, err))
        return false;
    head->loaded = true;
    head->record.kind = SNAPSHOT_HEAD;
    int64_t saved_at = head->record.created_at; /* 0 unless it has just been loaded */
    head->record.created_at = 0;
    if (saved_at)
        saved_at = last_commit_time(head, saved_at);
    if (!head->leased && head->record.growing_wals != 0 && !recover(head, catalog, err))
        return false;
    note_moment(head, saved_at ? saved_at : clock_wall());
    return true;
}

/* Only a lease's holder can change definitions, and a duckling says when it may be doing so. */
static struct definitions_tag present_tag(const struct head *head)
{
    struct definitions_tag tag = {""};
    uint64_t version = head->holder ? duckling_definitions_version(head->holder) : 0;
    if (!head->leased || version != 0)
        text_write(tag.text, sizeof tag.text, "%s %ju %ju", head->database_id.text,
                   (uintmax_t)head->fence, (uintmax_t)version);
    return tag;
}

struct definitions_tag head_tag(struct heads *heads, const struct id *database_id,
                                const struct snapshot *snapshot)
{
    struct head *head = lock_head(heads, database_id);
    struct definitions_tag tag = {""};
    if (snapshot_equal(snapshot, &head->offered))
        tag = head->offered_tag;
    pthread_mutex_unlock(&head->mutex);
    return tag;
}

bool head_read(struct heads *heads, struct catalog *catalog, const struct id *database_id,
               int64_t max_staleness, struct snapshot *snapshot, int64_t *age, struct error *err)
{
    struct head *head = lock_head(heads, database_id);
    bool ok = settle(head, catalog, err);
    int64_t now = clock_steady();
    if (ok && (!head->offered_at || now - head->offered_at >= max_staleness)) {
        head->offered = head->record.snapshot;
        head->offered_tag = present_tag(head);
        head->offered_at = now;
    }
    *snapshot = head->offered;
    record_pin(catalog, snapshot);
    if (age)
        *age = now - head->offered_at;
    pthread_mutex_unlock(&head->mutex);
    return ok;
}

static void forget_moments(struct head *head, int64_t until)
{
    const struct moment *moments = (struct moment *)head->moments.data;
    size_t count = 0;
    while (count < head->moments.length / sizeof *moments && moments[count].at <= until)
        count++;
    buffer_consume(&head->moments, count * sizeof *moments);
    if (head->moments.length == 0)
        buffer_free(&head->moments);
}

bool head_save_moments(struct heads *heads, struct catalog *catalog, const struct id *database_id,
                       bool (*save)(struct catalog *, const struct id *, const struct moment *,
                                    size_t, struct error *),
                       struct error *err)
{
    struct head *head = lock_head(heads, database_id);
    settle(head, catalog, err); /* a damaged head still has a past */
    pthread_mutex_unlock(&head->mutex);

    struct buffer copy = {0};
    pthread_mutex_lock(&head->saving);
    pthread_mutex_lock(&head->mutex);
    buffer_add(&copy, head->moments.data, head->moments.length);
    int64_t until = head->newest.at;
    pthread_mutex_unlock(&head->mutex);

    bool ok = save(catalog, database_id, (struct moment *)copy.data,
                   copy.length / sizeof(struct moment), err);

    pthread_mutex_lock(&head->mutex);
    if (ok && copy.length > 0)
        forget_moments(head, until);
    pthread_mutex_unlock(&head->mutex);
    pthread_mutex_unlock(&head->saving);
    buffer_free(&copy);
    return ok;
}

/* Heads are only ever added, and at the end. Waiting for one must not lock the table. */
static void visit_heads(struct heads *heads, void (*visit)(struct head *, struct buffer *),
                        struct buffer *out)
{
    pthread_mutex_lock(&heads->mutex);
    for (struct head *head = heads->table; head; head = head->hh.next) {
        pthread_mutex_unlock(&heads->mutex);
        pthread_mutex_lock(&head->mutex);
        visit(head, out);
        pthread_mutex_unlock(&head->mutex);
        pthread_mutex_lock(&heads->mutex);
    }
    pthread_mutex_unlock(&heads->mutex);
}

static void add_id_if_moved(struct head *head, struct buffer *ids)
{
    if (head->moments.length > 0)
        buffer_add(ids, &head->database_id, sizeof head->database_id);
}

void heads_list_moved(struct heads *heads, struct buffer *ids)
{
    visit_heads(heads, add_id_if_moved, ids);
}

static void add_snapshots(struct head *head, struct buffer *snapshots)
{
    head->offered_at = 0;
    const struct moment *moments = (struct moment *)head->moments.data;
    for (size_t i = 0; i < head->moments.length / sizeof *moments; i++)
        buffer_add(snapshots, &moments[i].snapshot, sizeof moments[i].snapshot);
}

void heads_list_snapshots(struct heads *heads, struct buffer *snapshots)
{
    visit_heads(heads, add_snapshots, snapshots);
}

static bool is_current(struct lease lease, struct error *err)
{
    return (lease.head->leased && lease.head->fence == lease.fence) ||
           error_set(err, SQLSTATE_SERIALIZATION_FAILURE, "the database has another writer now");
}

static void end(struct lease lease, struct catalog *catalog)
{
    struct head *head = lease.head;
    struct error err;
    if (!is_current(lease, &err))
        return;
    head->leased = false;
    duckling_release(head->holder);
    head->holder = NULL;
    head->offered_at = 0; /* the holder has seen newer commits than the offer has */
    if (!settle(head, catalog, &err))
        log_error("could not recover a database", &err, "{s:s}", "database_id",
                  head->database_id.text);
    pthread_cond_broadcast(&head->changed);
}

void lease_end(struct lease lease, struct catalog *catalog)
{
    if (!lease.head)
        return;
    pthread_mutex_lock(&lease.head->mutex);
    end(lease, catalog);
    pthread_mutex_unlock(&lease.head->mutex);
}

/* Asks the holder to give the lease up, unlocking meanwhile. Returns false if it will not. */
static bool recall(struct head *head, struct catalog *catalog, int64_t deadline)
{
    struct lease lease = {head, head->fence};
    struct duckling *holder = duckling_retain(head->holder);
    int64_t patience = MAX(deadline - clock_steady(), 0);
    struct message request = message_pack("{s:I, s:I}", "hold", (json_int_t)head->hold, "patience",
                                          (json_int_t)patience);
    pthread_mutex_unlock(&head->mutex);

    struct error err;
    bool freed = duckling_call(holder, "recall", request, patience + RECALL_GRACE, NULL, &err) ||
                 error_is(&err, SQLSTATE_CRASH_SHUTDOWN);
    bool still_attaching = !freed && error_is(&err, SQLSTATE_OBJECT_IN_USE);
    if (still_attaching)
        usleep(MILLISECOND);
    duckling_release(holder);

    pthread_mutex_lock(&head->mutex);
    if (freed)
        end(lease, catalog);
    return freed || (still_attaching && clock_steady() < deadline);
}

static bool await_turn(struct head *head, struct catalog *catalog, int64_t deadline)
{
    struct contender self;
    TAILQ_INSERT_TAIL(&head->contenders, &self, link);
    bool ok = true;
    while (ok && (head->leased || TAILQ_FIRST(&head->contenders) != &self)) {
        if (head->holder && TAILQ_FIRST(&head->contenders) == &self)
            ok = recall(head, catalog, deadline);
        else
            ok = clock_wait(&head->changed, &head->mutex, deadline);
    }
    TAILQ_REMOVE(&head->contenders, &self, link);
    pthread_cond_broadcast(&head->changed);
    return ok;
}

bool lease_take(struct heads *heads, struct catalog *catalog, const struct lease_request *request,
                struct lease *lease, struct snapshot *snapshot, struct error *err)
{
    int64_t wait = request->patience == LEASE_WAIT ? heads->config->lease_timeout : 0;
    struct head *head = lock_head(heads, &request->database_id);
    bool ok = !(request->patience == LEASE_IF_FREE && head->leased) &&
              await_turn(head, catalog, clock_steady() + wait);
    if (!ok) {
        error_set(err, SQLSTATE_LOCK_NOT_AVAILABLE,
                  "could not write to the database: another duckling is still writing to it");
        error_hint(err, "Try again when its statement has finished.");
    }
    ok = ok && (settle(head, catalog, err) || (request->discards && head->loaded));
    if (ok) {
        head->leased = true;
        head->holder = request->holder ? duckling_retain(request->holder) : NULL;
        head->hold = request->hold;
        *lease = (struct lease){head, ++head->fence};
        *snapshot = head->record.snapshot;
        record_pin(catalog, snapshot);
    }
    pthread_mutex_unlock(&head->mutex);
    return ok;
}

bool lease_publish(struct lease lease, struct catalog *catalog,
                   bool (*prepare)(void *, struct catalog *, struct record *, struct error *),
                   void *context, struct error *err)
{
    struct head *head = lease.head;
    pthread_mutex_lock(&head->mutex);
    struct record record = head->record;
    catalog_begin(catalog);
    bool ok = is_current(lease, err) && prepare(context, catalog, &record, err);
    if (ok)
        record_save(catalog, &record);
    ok = ok && catalog_commit(catalog, err);
    catalog_rollback(catalog);
    if (ok) {
        head->record = record;
        note_moment(head, clock_wall());
    }
    pthread_mutex_unlock(&head->mutex);
    return ok;
}

static bool lengthen(struct record *record, const struct wal_prefix *longer, struct error *err)
{
    for (size_t i = 0; i < WAL_NAMES; i++) {
        struct wal_prefix *wal = &record->snapshot.wals[i];
        if ((record->growing_wals & 1U << i) && id_equal(&wal->object, &longer->object) &&
            wal->length <= longer->length) {
            wal->length = longer->length;
            return true;
        }
    }
    return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "the head has no such WAL to lengthen");
}

bool lease_advance(struct lease lease, const struct wal_prefix *wal, struct error *err)
{
    pthread_mutex_lock(&lease.head->mutex);
    bool ok = is_current(lease, err) && lengthen(&lease.head->record, wal, err);
    if (ok)
        note_moment(lease.head, clock_wall());
    pthread_mutex_unlock(&lease.head->mutex);
    return ok;
}
