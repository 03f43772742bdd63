/* workspace/edition.h - exactly what a statement would read, for the result cache. Called inside a
 * visit. */
#ifndef BROOD_WORKSPACE_EDITION_H
#define BROOD_WORKSPACE_EDITION_H

#include "workspace/guest.h"

struct database;

/* A database as it is attached at one moment. */
struct edition {
    struct database *database;
    const char *alias; /* lasts for ever */
    int64_t hold;
    bool writable;
    bool blank;      /* never written */
    bool has_elders; /* some open transaction may still be reading an earlier edition */

    /* Of a read-only edition, the same in every duckling. Of a writable one, only of this attach.
     */
    char identity[192];

    /* Of a read-only edition, shared by others that have the same tables, views and macros. */
    char definitions[192];
};

enum edition_search {
    EDITION_FOUND,
    EDITION_NO_SUCH_DATABASE,
    EDITION_UNSURE,
};

/* Attaches the database of that name if need be. */
MUST_USE enum edition_search guest_find_edition(struct guest *guest, const char *name,
                                                struct edition *edition);

/* Whether all of these are still attached. If so, guest_editions_lasted() counts from now. */
MUST_USE bool guest_confirm_editions(struct guest *guest, const struct edition *editions,
                                     size_t count);

/* Whether no attach had begun to change by that steady time. */
MUST_USE bool guest_editions_lasted(struct guest *guest, int64_t until);

/* Bracket a transaction that may change the definitions in a writable database. */
void editions_begin_defining(void);
void editions_end_defining(void);

/* Changes with every such transaction, and is 0 while one is open. */
uint64_t editions_definitions_version(void);

/* How many such transactions have ended. It rises before their clients are told. */
uint64_t editions_definers_ended(void);

/* Text that changes with the committed definitions of that database, which the caller frees. NULL
 * unless it is attached. */
MUST_USE char *editions_stamp(const char *name);

#endif
