/* backup/backup.h - backing up, restoring and checking a server. None of these needs a server, and
 * none disturbs one. Each returns what survey() does, or NULL. */
#ifndef BROOD_BACKUP_BACKUP_H
#define BROOD_BACKUP_BACKUP_H

#include "backup/survey.h"

struct config;

/* Where a server keeps its data: in a folder, or else in the cluster that `config` names. */
struct home {
    const char *path;
    const struct config *config;
};

/* Makes the backup at `to` hold every commit that the server at `from` had acknowledged when this
 * began. Unless it is to be `full`, only what the backup lacks is read. If that meets damage, or is
 * interrupted in any way, the backup stays what it was. */
MUST_USE json_t *backup_update(struct home from, const char *to, bool full,
                               survey_progress *progress, struct error *err);

/* Makes a server's data at `to`, which is missing, empty or left by a restore that did not finish.
 * `from` is a backup or a data folder. What is damaged in it is damaged there too, and the rest can
 * be served. */
MUST_USE json_t *backup_restore(const char *from, struct home to, survey_progress *progress,
                                struct error *err);

/* Of a server's data or a backup. A damaged catalog is a failure. */
MUST_USE json_t *backup_check(struct home home, survey_progress *progress, struct error *err);

#endif
