/* DuckDB's file is made of little-endian 64-bit words. A header or a block starts with a checksum
 * of the rest. Metadata is a chain of pages, 64 to a block, each starting with a pointer to the
 * next: the page's number in the top byte, and its block below. The free list is a count and
 * then that many block numbers. */
#include "store/freelist.h"

#include "base/memory.h"
#include "store/format.h"
#include "store/internal.h"
#include "store/map.h"

#define WORD            sizeof(uint64_t)
#define PAGES_PER_BLOCK 64
#define PAGE_WORDS      ((BLOCK_SIZE / WORD - 1) / PAGES_PER_BLOCK)
#define PAGE_SHIFT      56
#define NO_PAGE         UINT64_MAX

enum header_word {
    HEADER_ITERATION = 1,
    HEADER_FREE_LIST = 3,
    HEADER_BLOCK_COUNT = 4,
    HEADER_BLOCK_SIZE = 5,
};

struct chain {
    struct volume *volume;
    uint64_t next_page;
    const uint64_t *next_word;
    size_t words_left;
    uint64_t block[BLOCK_SIZE / WORD];
};

static bool invalid(struct error *err)
{
    return error_set(err, SQLSTATE_DATA_CORRUPTED, "the database's list of free blocks is damaged");
}

static bool read_checked(struct volume *volume, uint64_t *words, size_t size, uint64_t offset,
                         struct error *err)
{
    ssize_t got = blocks_read(volume, words, size, offset, err);
    if (got < 0)
        return false;
    return ((size_t)got == size && format_block_is_intact(words, size)) || invalid(err);
}

static bool read_word(struct chain *chain, uint64_t *word, struct error *err)
{
    if (chain->words_left == 0) {
        uint64_t page = chain->next_page >> PAGE_SHIFT;
        uint64_t block = chain->next_page - (page << PAGE_SHIFT);
        if (page >= PAGES_PER_BLOCK || block >= BLOCK_LIMIT)
            return invalid(err);
        if (!read_checked(chain->volume, chain->block, BLOCK_SIZE, block_offset((uint32_t)block),
                          err))
            return false;
        chain->next_word = &chain->block[1 + page * PAGE_WORDS];
        chain->next_page = le64toh(*chain->next_word++);
        chain->words_left = PAGE_WORDS - 1;
    }
    chain->words_left--;
    *word = le64toh(*chain->next_word++);
    return true;
}

static bool read_blocks(struct chain *chain, struct freelist *list, struct error *err)
{
    uint64_t count = 0;
    if (!read_word(chain, &count, err))
        return false;
    if (count > list->block_count)
        return invalid(err);

    list->blocks = memory_new(count + 1, sizeof *list->blocks);
    for (uint64_t lowest = 0; list->count < count;) {
        uint64_t block = 0;
        if (!read_word(chain, &block, err))
            return false;
        if (block < lowest || block >= list->block_count)
            return invalid(err);
        list->blocks[list->count++] = (uint32_t)block;
        lowest = block + 1;
    }
    return true;
}

bool freelist_read(struct volume *volume, struct freelist *list, struct error *err)
{
    *list = (struct freelist){0};
    uint64_t first[HEADER_SIZE / WORD];
    uint64_t second[HEADER_SIZE / WORD];
    if (!read_checked(volume, first, HEADER_SIZE, HEADER_SIZE, err) ||
        !read_checked(volume, second, HEADER_SIZE, 2 * HEADER_SIZE, err))
        return false;
    bool first_is_newer = le64toh(first[HEADER_ITERATION]) > le64toh(second[HEADER_ITERATION]);
    const uint64_t *header = first_is_newer ? first : second;
    if (le64toh(header[HEADER_BLOCK_SIZE]) != BLOCK_SIZE ||
        le64toh(header[HEADER_BLOCK_COUNT]) > BLOCK_LIMIT)
        return invalid(err);
    list->block_count = (uint32_t)le64toh(header[HEADER_BLOCK_COUNT]);

    struct chain *chain = memory_new(1, sizeof *chain);
    chain->volume = volume;
    chain->next_page = le64toh(header[HEADER_FREE_LIST]);
    bool ok = chain->next_page == NO_PAGE || read_blocks(chain, list, err);
    free(chain);
    return ok;
}
