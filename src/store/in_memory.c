/* store/in_memory.c - a host that keeps a volume's objects in memory, and no head at all. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/memory.h"
#include "store/internal.h"
#include "store/map.h"

struct memory_object {
    SLIST_ENTRY(memory_object) link;
    struct id id;
    int fd;
};

struct memory_store {
    pthread_mutex_t lock;
    SLIST_HEAD(, memory_object) objects;
};

static int read_object(void *context, UNUSED enum object_kind kind, const struct id *id,
                       struct error *err)
{
    struct memory_store *store = context;
    struct memory_object *object;
    pthread_mutex_lock(&store->lock);
    SLIST_FOREACH(object, &store->objects, link)
    {
        if (id_equal(&object->id, id))
            break;
    }
    pthread_mutex_unlock(&store->lock);

    int fd = fcntl(object ? object->fd : -1, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        error_set_errno(err, errno, "could not open an object in memory");
    return fd;
}

static int create_object(void *context, enum object_kind kind, struct id *id, struct error *err)
{
    struct memory_store *store = context;
    int fd = memfd_create("brood", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0) {
        error_set_errno(err, errno, "could not create an object in memory");
        return -1;
    }
    *id = id_new();
    struct memory_object *object = memory_new(1, sizeof *object);
    object->id = *id;
    object->fd = fd;
    pthread_mutex_lock(&store->lock);
    SLIST_INSERT_HEAD(&store->objects, object, link);
    pthread_mutex_unlock(&store->lock);
    return read_object(context, kind, id, err);
}

static bool publish(UNUSED void *context, UNUSED const struct buffer *map,
                    UNUSED const struct wal_prefix wals[WAL_NAMES], UNUSED struct error *err)
{
    return true;
}

static bool advance(UNUSED void *context, UNUSED const struct wal_prefix *wal,
                    UNUSED struct error *err)
{
    return true;
}

/* Every tenant's duckling inherits these descriptors, so going on without the seals is unsafe. */
static void seal_objects(void *context)
{
    struct memory_store *store = context;
    struct memory_object *object;
    SLIST_FOREACH(object, &store->objects, link)
    {
        if (fcntl(object->fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) != 0)
            abort();
    }
}

static void free_store(void *context)
{
    struct memory_store *store = context;
    while (!SLIST_EMPTY(&store->objects)) {
        struct memory_object *object = SLIST_FIRST(&store->objects);
        SLIST_REMOVE_HEAD(&store->objects, link);
        close(object->fd);
        free(object);
    }
    pthread_mutex_destroy(&store->lock);
    free(store);
}

struct volume *volume_new_in_memory(void)
{
    static const struct volume_host host = {
        .create = create_object,
        .read = read_object,
        .publish = publish,
        .advance = advance,
        .closed = free_store,
        .fenced = seal_objects,
    };
    struct memory_store *store = memory_new(1, sizeof *store);
    pthread_mutex_init(&store->lock, NULL);
    return volume_new(map_new(), true, &host, store);
}
