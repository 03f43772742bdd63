#include "collector/thinning.h"

bool thinning_keeps(const struct moment *moments, size_t count, size_t index, int64_t now,
                    int coarseness)
{
    if (index + 1 == count)
        return true;
    int64_t start = moments[index].at;
    int64_t end = moments[index + 1].at;
    int period_bits = 63 - __builtin_clzll((uint64_t)MAX(now - end, 1)) + coarseness;
    period_bits = MIN(period_bits, MOST_COARSENESS);
    return period_bits <= 0 || (start - 1) >> period_bits != (end - 1) >> period_bits;
}

size_t thinning_count(const struct moment *moments, size_t count, int64_t now, int coarseness)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        kept += thinning_keeps(moments, count, i, now, coarseness);
    return kept;
}

int thinning_fit(const struct moment *moments, size_t count, int64_t now, size_t most)
{
    int coarseness = FINEST_COARSENESS;
    while (thinning_count(moments, count, now, coarseness) > most)
        coarseness++;
    return coarseness;
}
