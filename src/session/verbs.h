/* session/verbs.h - the statements that a session handles itself; query.c lists their phrases. */
#ifndef BROOD_SESSION_VERBS_H
#define BROOD_SESSION_VERBS_H

#include "session/portal.h"

typedef bool verb_run(struct session *session, struct portal *portal, struct lexer rest,
                      struct error *err);
typedef bool verb_prepare(struct session *session, struct query *query, struct error *err);
typedef bool verb_describe(struct session *session, struct lexer rest, const struct shape **shape,
                           struct error *err);

/* transaction.c */
verb_run run_begin, run_commit, run_rollback, run_savepoint, run_release, run_set_transaction,
    run_set_characteristics;

/* cursor.c */
verb_run run_fetch, run_move, run_close;
verb_prepare prepare_declare, prepare_fetch;
verb_describe describe_fetch;

/* prepared.c */
verb_run run_prepare, run_execute, run_deallocate;
verb_prepare prepare_execute;
verb_describe describe_execute;

/* set.c */
verb_run run_set, run_reset;
verb_prepare prepare_set, prepare_show, prepare_use;

/* copy.c */
verb_run run_copy;
verb_prepare prepare_copy;

/* discard.c */
verb_run run_discard;

/* command.c */
verb_run run_load;
verb_prepare prepare_command;

/* Reading their text. All fail with 42601. */
bool syntax_error(struct lexer at, struct error *err);
MUST_USE bool syntax_end(struct lexer at, struct error *err);

/* A name, in lower case unless it is quoted. The caller frees it. */
MUST_USE char *syntax_name(struct lexer *text, struct error *err);

/* The same, when nothing may follow it. */
MUST_USE char *syntax_last_name(struct lexer text, struct error *err);

#endif
