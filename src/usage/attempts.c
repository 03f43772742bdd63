/* How often something may be tried, counted over all nodes. */
#include "base/clock.h"
#include "base/error.h"
#include "usage/internal.h"

bool usage_take_attempt(struct usage *usage, const struct ration *ration, const char *key,
                        struct error *err)
{
    struct catalog *saved = catalog_borrow(usage->saved);
    size_t taken = catalog_run(
        saved,
        "INSERT INTO attempts VALUES ($1, $2 + $3) ON CONFLICT (key) DO UPDATE SET"
        "  rested_at = $3 + CASE WHEN attempts.rested_at > $2 THEN attempts.rested_at ELSE $2 END "
        "WHERE attempts.rested_at + $3 - $2 <= $3 * $4",
        "sIII", key, clock_wall(), ration->pause, ration->burst);
    bool ok = catalog_ok(saved, err);
    catalog_return(saved);
    if (!ok || taken > 0)
        return ok;
    error_set(err, SQLSTATE_TOO_MANY_ATTEMPTS, "too many attempts");
    return error_hint(err, "Try again in a minute.");
}

void usage_return_attempt(struct usage *usage, const struct ration *ration, const char *key)
{
    struct catalog *saved = catalog_borrow(usage->saved);
    catalog_run(saved, "UPDATE attempts SET rested_at = rested_at - $2 WHERE key = $1", "sI", key,
                ration->pause);
    catalog_return(saved);
}
