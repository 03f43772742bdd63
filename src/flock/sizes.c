#include "flock/sizes.h"

#include <errno.h>
#include <sched.h>
#include <stddef.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "config/config.h"

#define LEAST_MEMORY (64 * MIB)

/* Cores that are idle cost nobody anything, so a duckling has threads for this many times its
 * share of them. Turns and priorities take them back. */
#define BURST 4

static const struct size sizes[] = {
    {"pulse", 0, offsetof(struct config, share_pulse)},
    {"standard", 1, offsetof(struct config, share_standard)},
    {"jumbo", 1, offsetof(struct config, share_jumbo)},
    {"mega", 5, offsetof(struct config, share_mega)},
    {"giga", 10, offsetof(struct config, share_giga)},
};

const struct size *size_find(const char *name, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        if (text_equal(sizes[i].name, name))
            return &sizes[i];
    }
    error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
              "instance_size must be pulse, standard, jumbo, mega or giga, not \"%s\"", name);
    return NULL;
}

double size_share(const struct size *size, const struct config *config)
{
    return *(const double *)((const char *)config + size->share_offset);
}

int64_t size_cooldown(const struct size *size, const struct config *config)
{

    return size->cooldowns ? size->cooldowns * config->cooldown : MIN(SECOND, config->cooldown);
}

static bool check_shares(const struct config *config, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        double share = size_share(&sizes[i], config);
        if (share <= 0 || share > 1)
            return error_set(err, SQLSTATE_CONFIG_FILE_ERROR,
                             "option \"share_%s\" must be above 0 and at most 1", sizes[i].name);
    }
    return true;
}

bool resources_of_machine(const struct config *config, struct resources *machine, struct error *err)
{
    cpu_set_t cores;
    struct statvfs disk;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0 || statvfs(config->data, &disk) != 0)
        return error_set_errno(err, errno, "could not measure the machine");
    int64_t memory = (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    *machine = (struct resources){
        .threads = config->cores ? config->cores : CPU_COUNT(&cores),
        .memory = config->memory ? config->memory : memory / 5 * 4,
        .spill = config->spill ? config->spill : (int64_t)(disk.f_bavail * disk.f_frsize),
    };
    if (machine->memory < 4 * (int64_t)LEAST_MEMORY)
        return error_set(err, SQLSTATE_CONFIG_FILE_ERROR,
                         "option \"memory\" must be at least 256MB");
    return check_shares(config, err);
}

struct resources resources_share(const struct resources *machine, double share)
{
    int64_t threads = (int64_t)((double)machine->threads * share * BURST + 0.5);
    int64_t memory = (int64_t)((double)machine->memory * share);
    return (struct resources){
        .threads = MAX(1, MIN(threads, machine->threads)),
        .memory = MAX(memory, (int64_t)LEAST_MEMORY),
        .spill = (int64_t)((double)machine->spill * share),
    };
}
