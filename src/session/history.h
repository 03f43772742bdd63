/* session/history.h - telling the meter about the client's statements. */
#ifndef BROOD_SESSION_HISTORY_H
#define BROOD_SESSION_HISTORY_H

#include "session/portal.h"

/* These bracket one run of `query`. `portal` may be NULL; `failure` is NULL for a success. */
void history_begin(struct session *session, const struct query *query);
void history_end(struct session *session, const struct query *query, const struct portal *portal,
                 const struct error *failure);

/* Records a statement that failed before it could run, unless another runs it. Returns false. */
bool history_refuse(struct session *session, const struct query *query, const struct error *err);

#endif
