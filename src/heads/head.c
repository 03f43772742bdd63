/* Reading heads, and keeping their recent past. */
#include <sys/stat.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/text.h"
#include "flock/duckling.h"
#include "heads/internal.h"
#include "store/objects.h"
#include "store/snapshot_json.h"

#define MOST_MOMENTS 4096 /* unsaved; beyond that the newest replaces the one before */

struct heads *heads_new(const struct config *config, struct objects *objects,
                        struct cluster *cluster)
{
    struct heads *heads = memory_new(1, sizeof *heads);
    heads->config = config;
    heads->objects = objects;
    heads->cluster = cluster;
    pthread_mutex_init(&heads->mutex, NULL);
    return heads;
}

static void free_head(struct head *head)
{
    buffer_free(&head->moments);
    free(head);
}

void heads_free(struct heads *heads)
{
    if (!heads)
        return;
    HASH_RELEASE(heads->table, free_head);
    free(heads);
}

struct head *head_lock(struct heads *heads, const struct id *database_id)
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

void head_note_moment(struct head *head, int64_t at)
{
    if (head->newest.at && snapshot_equal(&head->newest.snapshot, &head->record.snapshot))
        return;
    head->newest = (struct moment){MAX(at, head->newest.at + 1), head->record.snapshot};
    if (head->moments.length == MOST_MOMENTS * sizeof head->newest)
        head->moments.length -= sizeof head->newest;
    buffer_add(&head->moments, &head->newest, sizeof head->newest);
}

/* Finds out how far a writer that has gone got. In a cluster every commit is in the row. */
static bool recover(struct head *head, struct catalog *catalog, struct error *err)
{
    if (head->heads->cluster) {
        head->record.growing_wals = 0;
        return claim_write(head, catalog, &head->record, err);
    }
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

bool head_settle(struct head *head, struct catalog *catalog, struct error *err)
{
    if (!catalog_ok(catalog, err))
        return false;
    if (!claim_is_ours(head))
        return record_reload(catalog, &head->database_id, &head->record, err);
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
    head_note_moment(head, saved_at ? saved_at : clock_wall());
    return true;
}

/* Only a lease's holder can change definitions, and a duckling says when it may be doing so. */
struct definitions_tag head_present_tag(const struct head *head)
{
    struct definitions_tag tag = {""};
    uint64_t version = head->holder ? duckling_definitions_version(head->holder) : 0;
    if (!head->leased || version != 0)
        text_write(tag.text, sizeof tag.text, "%s %jd %ju %ju", head->database_id.text,
                   (intmax_t)head->claim.fence, (uintmax_t)head->fence, (uintmax_t)version);
    return tag;
}

struct definitions_tag head_tag(struct heads *heads, const struct id *database_id,
                                const struct snapshot *snapshot)
{
    struct head *head = head_lock(heads, database_id);
    struct definitions_tag tag = {""};
    if (snapshot_equal(snapshot, &head->offered))
        tag = head->offered_tag;
    pthread_mutex_unlock(&head->mutex);
    return tag;
}

static bool renew_offer(struct head *head, struct catalog *catalog, const struct id *self,
                        struct error *err)
{
    int64_t now = clock_steady();
    if (!head_settle(head, catalog, err))
        return false;
    head->offered = head->record.snapshot;
    head->offered_tag = head->loaded ? head_present_tag(head) : head->record.tag;
    head->offered_at = now;
    head->offered_by = *self;
    return true;
}

/* An offer that was made while this call waited for the lock is fresh, so that those who ask at
 * once share one reading of the row. */
bool head_read(struct heads *heads, struct catalog *catalog, const struct id *database_id,
               int64_t max_staleness, struct snapshot *snapshot, int64_t *age, struct error *err)
{
    int64_t asked_at = clock_steady();
    struct head *head = head_lock(heads, database_id);
    struct id self = cluster_self(heads->cluster);
    bool is_fresh = head->offered_at && asked_at - head->offered_at < max_staleness &&
                    text_equal(head->offered_by.text, self.text);
    bool ok = is_fresh ? catalog_ok(catalog, err) : renew_offer(head, catalog, &self, err);
    *snapshot = head->offered;
    record_pin(catalog, snapshot);
    if (age)
        *age = MAX(asked_at - head->offered_at, 0);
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

/* A head that loses its claim forgets them, also while they are being saved. */
static void pin_moments(const struct head *head, struct catalog *catalog)
{
    const struct moment *moments = (struct moment *)head->moments.data;
    for (size_t i = 0; i < head->moments.length / sizeof *moments; i++)
        record_pin(catalog, &moments[i].snapshot);
}

bool head_save_own_moments(struct head *head, struct catalog *catalog, moments_saver *save,
                           struct error *err)
{
    struct buffer copy = {0};
    pthread_mutex_lock(&head->saving);
    pthread_mutex_lock(&head->mutex);
    pin_moments(head, catalog);
    if (claim_is_ours(head))
        buffer_add(&copy, head->moments.data, head->moments.length);
    int64_t until = head->newest.at;
    pthread_mutex_unlock(&head->mutex);

    bool ok = save(catalog, &head->database_id, (struct moment *)copy.data,
                   copy.length / sizeof(struct moment), err);

    pthread_mutex_lock(&head->mutex);
    if (ok && copy.length > 0)
        forget_moments(head, until);
    pthread_mutex_unlock(&head->mutex);
    pthread_mutex_unlock(&head->saving);
    buffer_free(&copy);
    return ok;
}

/* Makes the present state a moment, unless another node has the head. That one is `*owner`. */
static struct head *note_present(struct heads *heads, struct catalog *catalog,
                                 const struct id *database_id, struct id *owner)
{
    struct head *head = head_lock(heads, database_id);
    struct error ignored; /* a damaged head still has a past */
    while (claim_if_free(head, catalog, &ignored) && head_settle(head, catalog, &ignored) &&
           !claim_is_ours(head) && !id_is_set(&head->record.claim.node))
        continue; /* its owner has only just gone */
    *owner = claim_is_ours(head) ? (struct id){0} : head->record.claim.node;
    pthread_mutex_unlock(&head->mutex);
    return head;
}

/* If the owner goes meanwhile, its last commit is still in the row. */
bool head_save_moments(struct heads *heads, struct catalog *catalog, const struct id *database_id,
                       moments_saver *save, struct error *err)
{
    do {
        struct id owner;
        struct head *head = note_present(heads, catalog, database_id, &owner);
        if (!id_is_set(&owner))
            return head_save_own_moments(head, catalog, save, err);
        if (cluster_call(heads->cluster, &owner, "save_moments",
                         message_pack("{s:s}", "database_id", database_id->text),
                         CLUSTER_WHILE_SERVING, NULL, err))
            return true;
    } while (catalog_ok(catalog, err) && error_is(err, SQLSTATE_CRASH_SHUTDOWN));
    return false;
}

static bool save_for_other_node(void *context, struct visit *visit, struct error *err)
{
    struct heads *heads = context;
    struct id database_id = field_id(visit->request->body, "database_id");
    struct catalog *catalog = catalog_borrow(heads->catalogs);
    struct id owner;
    struct head *head = note_present(heads, catalog, &database_id, &owner);
    bool ok = head_save_own_moments(head, catalog, heads->save, err);
    catalog_return(catalog);
    return ok;
}

void heads_serve(struct heads *heads, struct catalog_pool *catalogs, moments_saver *save)
{
    heads->catalogs = catalogs;
    heads->save = save;
    cluster_serve(heads->cluster, "save_moments", save_for_other_node, heads);
    cluster_serve(heads->cluster, "yield_head", lease_yield, heads);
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
    if (head->moments.length > 0 && claim_is_ours(head))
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
