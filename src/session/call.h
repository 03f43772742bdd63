/* session/call.h - the statements of one HTTP request. See pg/call.h. */
#ifndef BROOD_SESSION_CALL_H
#define BROOD_SESSION_CALL_H

#include "session/state.h"

MUST_USE bool call_run(struct session *session, struct reader body, struct error *err);

#endif
