#include "cache/lru.h"

#include <uthash.h>
#include <utlist.h>
#include <xxhash.h>

#include "base/id.h"
#include "base/memory.h"

struct entry {
    UT_hash_handle hh;
    struct entry *prev, *next;
    size_t length; /* of the value, which follows the key */
    char bytes[];
};

struct lru {
    struct entry *table;
    struct entry *by_age; /* the least recently used first */
    size_t size;
    size_t budget;
    uint64_t seed; /* since clients choose the keys */
};

struct lru *lru_new(size_t budget)
{
    struct lru *lru = memory_new(1, sizeof *lru);
    lru->budget = budget;
    random_bytes(&lru->seed, sizeof lru->seed);
    return lru;
}

static void shrink(struct lru *lru, size_t size)
{
    while (lru->table && lru->size > size) {
        struct entry *oldest = lru->by_age;
        lru->size -= sizeof *oldest + oldest->hh.keylen + oldest->length;
        DL_DELETE(lru->by_age, oldest);
        HASH_DEL(lru->table, oldest);
        free(oldest);
    }
}

void lru_free(struct lru *lru)
{
    if (lru)
        shrink(lru, 0);
    free(lru);
}

static unsigned hash_of(const struct lru *lru, const struct buffer *key)
{
    return (unsigned)XXH3_64bits_withSeed(key->data, key->length, lru->seed);
}

static struct entry *find(const struct lru *lru, const struct buffer *key)
{
    unsigned hash = hash_of(lru, key);
    struct entry *entry;
    HASH_FIND_BYHASHVALUE(hh, lru->table, key->data, key->length, hash, entry);
    return entry;
}

bool lru_get(struct lru *lru, const struct buffer *key, struct buffer *value)
{
    struct entry *entry = find(lru, key);
    if (!entry)
        return false;
    DL_DELETE(lru->by_age, entry);
    DL_APPEND(lru->by_age, entry);
    buffer_add(value, entry->bytes + key->length, entry->length);
    return true;
}

void lru_put(struct lru *lru, const struct buffer *key, const char *value, size_t length)
{
    size_t size = sizeof(struct entry) + key->length + length;
    if (size > lru->budget || find(lru, key))
        return;
    shrink(lru, lru->budget - size);

    struct entry *entry = memory_resize(NULL, size, 1);
    *entry = (struct entry){.length = length};
    memcpy(entry->bytes, key->data, key->length);
    if (length > 0)
        memcpy(entry->bytes + key->length, value, length);
    unsigned hash = hash_of(lru, key);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, lru->table, entry->bytes, key->length, hash, entry);
    DL_APPEND(lru->by_age, entry);
    lru->size += size;
}

size_t lru_size(const struct lru *lru)
{
    return lru->size;
}
