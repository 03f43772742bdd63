/* backup/backup.h - backing up, restoring and checking a folder. None of these needs a server, and
 * none disturbs one. Each returns what survey() does, or NULL. */
#ifndef BROOD_BACKUP_BACKUP_H
#define BROOD_BACKUP_BACKUP_H

#include "backup/survey.h"

/* Makes the backup at `to` hold every commit that the data folder `from` had acknowledged when this
 * began. Unless it is to be `full`, only what the backup lacks is read. If that meets damage, or is
 * interrupted in any way, the backup stays what it was. */
MUST_USE json_t *backup_update(const char *from, const char *to, bool full,
                               survey_progress *progress, struct error *err);

/* Makes a data folder at `to`, which is missing, empty or left by a restore that did not finish.
 * What is damaged in the backup is damaged there too, and the rest can be served. */
MUST_USE json_t *backup_restore(const char *from, const char *to, survey_progress *progress,
                                struct error *err);

/* Of a data folder or a backup. A damaged catalog is a failure. */
MUST_USE json_t *backup_check(const char *path, survey_progress *progress, struct error *err);

#endif
