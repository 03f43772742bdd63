#include "support/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"
#include "store/disk.h"

#define SECTOR 512

/* An unsynced write, with what it replaced. */
struct undo {
    struct undo *earlier;
    ino_t inode;
    int fd;
    off_t offset;
    off_t old_size;
    size_t length;
    char old[];
};

struct object {
    char path[64];
    ino_t inode;
    enum object_kind kind;
    bool name_is_durable;
};

struct machine machine;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct objects *objects;
static int data_fd;
static struct undo *undos;
static struct object created[4096];
static size_t created_count;
static size_t kept_count;
static unsigned seed;

uint32_t machine_random(uint32_t limit)
{
    return (uint32_t)rand_r(&seed) % limit;
}

enum outcome {
    HAPPENS,
    FAILS,
    HAPPENS_BUT_FAILS
};

static enum outcome take_step(bool needs_space)
{
    size_t step = machine.steps++;
    if (machine.fault == FAULT_NONE || step < machine.fault_at)
        return HAPPENS;
    errno = machine.fault == FAULT_DISK_FULL ? ENOSPC : EIO;
    if (machine.fault == FAULT_DISK_FULL)
        return needs_space ? FAILS : HAPPENS;
    if (step > machine.fault_at)
        return machine.fault == FAULT_IO_ERROR ? HAPPENS : FAILS;
    return machine.fault == FAULT_STOP_AFTER ? HAPPENS_BUT_FAILS : FAILS;
}

static struct stat status_of(int fd)
{
    struct stat status;
    assert_int_equal(fstat(fd, &status), 0);
    return status;
}

static void apply(const struct undo *undo, enum loss loss)
{
    for (size_t at = 0, part; loss != LOSE_NOTHING && at < undo->length; at += part) {
        off_t offset = undo->offset + (off_t)at;
        part = MIN(undo->length - at, (size_t)(SECTOR - offset % SECTOR));
        if (loss == LOSE_ALL || machine_random(3) == 0)
            assert_int_equal(pwrite(undo->fd, undo->old + at, part, offset), part);
    }
    if (loss == LOSE_ALL)
        assert_int_equal(ftruncate(undo->fd, undo->old_size), 0);
}

/* Settles the unsynced writes of one file or, given 0, of all. */
static void settle(ino_t inode, enum loss loss)
{
    pthread_mutex_lock(&lock);
    for (struct undo **link = &undos; *link;) {
        struct undo *undo = *link;
        if (inode != 0 && undo->inode != inode) {
            link = &undo->earlier;
            continue;
        }
        apply(undo, loss);
        *link = undo->earlier;
        close(undo->fd);
        free(undo);
    }
    pthread_mutex_unlock(&lock);
}

static int open_object(int dir_fd, const char *name, int flags)
{
    if ((flags & O_CREAT) && take_step(true) != HAPPENS)
        return -1;
    return system_disk.open(dir_fd, name, flags);
}

static ssize_t write_object(int fd, const void *bytes, size_t length, off_t offset)
{
    enum outcome outcome = take_step(true);
    int errnum = errno;
    if (outcome == FAILS && machine.fault != FAULT_IO_ERROR && machine.fault != FAULT_DISK_FULL)
        return -1;
    if (outcome == FAILS)
        length /= 2;

    struct undo *undo = memory_new(1, sizeof *undo + length);
    pthread_mutex_lock(&lock);
    struct stat status = status_of(fd);
    *undo = (struct undo){undos, status.st_ino, dup(fd), offset, status.st_size, length};
    undos = undo;
    assert_true(pread(fd, undo->old, length, offset) >= 0);
    assert_int_equal(pwrite(fd, bytes, length, offset), length);
    pthread_mutex_unlock(&lock);
    errno = errnum;
    return outcome == HAPPENS ? (ssize_t)length : -1;
}

static bool is_segment(ino_t inode)
{
    bool found = false;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < created_count; i++)
        found |= created[i].inode == inode && created[i].kind == OBJECT_SEGMENT;
    pthread_mutex_unlock(&lock);
    return found;
}

static _Thread_local bool synced_folder;

static int sync_object(int fd)
{
    struct stat status = status_of(fd);
    void (*hook)(void) = machine.before_sync;
    if (hook && is_segment(status.st_ino)) {
        machine.before_sync = NULL;
        hook();
    }
    enum outcome outcome = take_step(false);
    /* As on Linux, a failed sync gives up on its pages, and the next one does not report them. */
    if (outcome != FAILS || machine.fault == FAULT_IO_ERROR)
        settle(status.st_ino, outcome == FAILS ? LOSE_SECTORS : LOSE_NOTHING);
    synced_folder = S_ISDIR(status.st_mode) && outcome != FAILS;
    errno = EIO;
    return outcome == HAPPENS ? 0 : -1;
}

static void name_object(char path[64], enum object_kind kind, const struct id *id)
{
    text_write(path, 64, "%s/%s", kind == OBJECT_WAL ? "wals" : "segments", id->text);
}

static int host_create(UNUSED void *context, enum object_kind kind, struct id *id,
                       struct error *err)
{
    *id = id_new();
    synced_folder = false;
    int fd = objects_create(objects, kind, id, err);
    struct object object = {.kind = kind, .name_is_durable = synced_folder};
    object.inode = fd >= 0 ? status_of(fd).st_ino : 0;
    name_object(object.path, kind, id);
    pthread_mutex_lock(&lock);
    assert_true(created_count < COUNT_OF(created));
    created[created_count++] = object;
    pthread_mutex_unlock(&lock);
    return fd;
}

static int host_read(UNUSED void *context, enum object_kind kind, const struct id *id,
                     struct error *err)
{
    return objects_read(objects, kind, id, err);
}

static void set_map(struct head *head, const struct buffer *map)
{
    assert_true(map->length <= sizeof head->map);
    memcpy(head->map, map->data, map->length);
    head->map_length = map->length;
}

static bool host_publish(void *context, const struct buffer *map,
                         const struct wal_prefix wals[WAL_NAMES], struct error *err)
{
    struct head *head = context;
    enum outcome outcome = take_step(false);
    pthread_mutex_lock(&lock);
    if (outcome != FAILS && map) {
        set_map(head, map);
        head->snapshot.map = id_new();
    }
    for (size_t i = 0; outcome != FAILS && i < WAL_NAMES; i++) {
        assert_true(id_is_set(&head->snapshot.map));
        head->snapshot.wals[i] = wals[i];
        head->stored_lengths[i] = wals[i].length;
    }
    pthread_mutex_unlock(&lock);
    return outcome == HAPPENS || error_set_errno(err, EIO, "could not publish");
}

static bool host_advance(void *context, const struct wal_prefix *wal, struct error *err)
{
    struct head *head = context;
    if (take_step(false) != HAPPENS)
        return error_set_errno(err, EIO, "could not advance");
    pthread_mutex_lock(&lock);
    struct wal_prefix *named = &head->snapshot.wals[WAL_MAIN];
    if (!id_equal(&named->object, &wal->object))
        named = &head->snapshot.wals[WAL_CHECKPOINT];
    assert_true(id_equal(&named->object, &wal->object) && wal->length > named->length);
    *named = *wal;
    pthread_mutex_unlock(&lock);
    return true;
}

static void host_closed(UNUSED void *context)
{
    machine.open_volumes--;
}

void head_init(struct head *head, const struct buffer *map)
{
    *head = (struct head){0};
    set_map(head, map);
}

struct head head_copy(const struct head *head)
{
    pthread_mutex_lock(&lock);
    struct head copy = *head;
    pthread_mutex_unlock(&lock);
    return copy;
}

struct volume *head_open(struct head *head, bool writable, struct error *err)
{
    static const struct volume_host host = {host_create, host_read, host_publish, host_advance,
                                            .closed = host_closed};
    for (size_t i = 0; writable && i < WAL_NAMES; i++) {
        head->inherited[i] = head->snapshot.wals[i].object;
        head->stored_lengths[i] = head->snapshot.wals[i].length;
    }
    struct buffer map = {.data = head->map, .length = head->map_length};
    struct volume *volume = volume_open(&head->snapshot, &map, writable, &host, head, err);
    machine.open_volumes += volume != NULL;
    return volume;
}

void machine_arm(enum fault fault, size_t step)
{
    machine.fault = fault;
    machine.fault_at = step;
    machine.steps = 0;
}

void machine_crash(struct head *head, enum loss loss)
{
    machine_arm(FAULT_NONE, 0);
    machine.before_sync = NULL;
    settle(0, loss);
    for (size_t i = 0; loss != LOSE_NOTHING && i < created_count; i++) {
        if (!created[i].name_is_durable)
            unlinkat(data_fd, created[i].path, 0);
    }
    for (size_t i = 0; i < WAL_NAMES; i++) {
        struct wal_prefix *wal = &head->snapshot.wals[i];
        wal->length = head->stored_lengths[i];
        struct error err;
        if (id_is_set(&wal->object) && !id_equal(&wal->object, &head->inherited[WAL_MAIN]) &&
            !id_equal(&wal->object, &head->inherited[WAL_CHECKPOINT]) &&
            !objects_recover_wal(objects, wal, &err))
            fail_msg("%s", err.message);
    }
}

void machine_keep_objects(void)
{
    kept_count = created_count;
}

void machine_drop_objects(void)
{
    settle(0, LOSE_NOTHING);
    while (created_count > kept_count)
        unlinkat(data_fd, created[--created_count].path, 0);
}

int machine_object(enum object_kind kind, const struct id *id)
{
    char path[64];
    name_object(path, kind, id);
    int fd = openat(data_fd, path, O_RDWR);
    assert_true(fd >= 0);
    return fd;
}

void machine_start(void)
{
    static const struct disk disk = {open_object, pread, write_object, sync_object};
    machine = (struct machine){.folder = "/dev/shm/brood-test-XXXXXX"};
    seed = 1;
    assert_non_null(mkdtemp(machine.folder));
    data_fd = open(machine.folder, O_RDONLY | O_DIRECTORY);
    disk_use(&disk);
    struct error err;
    objects = objects_open(data_fd, &err);
    assert_non_null(objects);
}

void machine_stop(void)
{
    kept_count = 0;
    machine_drop_objects();
    objects_close(objects);
    unlinkat(data_fd, "wals", AT_REMOVEDIR);
    unlinkat(data_fd, "segments", AT_REMOVEDIR);
    close(data_fd);
    rmdir(machine.folder);
}
