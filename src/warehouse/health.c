#include "warehouse/health.h"

#include <errno.h>
#include <sys/statvfs.h>

#include "base/metrics.h"
#include "store/objects.h"

bool health_check(struct call *call, UNUSED struct error *err)
{
    if (catalog_row(call->catalog, "SELECT 1 AS one FROM organizations LIMIT 1", ""))
        call->result = json_pack("{s:s}", "status", "ready");
    return true;
}

bool health_sample(struct call *call, struct error *err)
{
    struct statvfs disk;
    uint64_t stored = 0;
    if (fstatvfs(call->warehouse->folder_fd, &disk) != 0)
        return error_set_errno(err, errno, "could not examine the data folder");
    if (!objects_measure(call->warehouse->objects, &stored, err))
        return false;
    const json_t *live = catalog_row(
        call->catalog, "SELECT count(*) AS count FROM databases WHERE dropped_at IS NULL", "");
    const json_t *failing = catalog_row(call->catalog,
                                        "SELECT count(*) AS count FROM syncs "
                                        "WHERE status_error IS NOT NULL AND archived_at IS NULL",
                                        "");
    metric_set(METRIC_SYNCS_FAILING, field_integer(failing, "count"));
    metric_set(METRIC_DATABASES, field_integer(live, "count"));
    metric_set(METRIC_STORED_BYTES, (int64_t)stored);
    metric_set(METRIC_FREE_BYTES, (int64_t)(disk.f_bavail * disk.f_frsize));
    return true;
}
