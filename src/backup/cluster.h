/* backup/cluster.h - a cluster, made to look like a data folder. */
#ifndef BROOD_BACKUP_CLUSTER_H
#define BROOD_BACKUP_CLUSTER_H

#include "backup/folder.h"
#include "backup/survey.h"

/* Each makes `folder` a temporary one whose objects are the cluster's. `config` is borrowed. Call
 * folder_close() even after these fail. */

/* As folder_open(). The folder has copies of the cluster's catalog, usage and key. */
MUST_USE bool folder_open_cluster(struct folder *folder, const struct config *config,
                                  struct error *err);

/* For a cluster that no node has founded. The folder has no files. */
MUST_USE bool folder_open_new_cluster(struct folder *folder, const struct config *config,
                                      struct error *err);

/* Once that folder has been given those three files: stores what its catalog needs of `objects`,
 * and then, in one step, makes the cluster what the files say. */
MUST_USE bool folder_fill_cluster(struct folder *folder, struct objects *objects,
                                  survey_progress *progress, struct error *err);

#endif
