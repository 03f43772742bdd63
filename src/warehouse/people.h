/* warehouse/people.h - how people join, and how a password becomes a token. */
#ifndef BROOD_WAREHOUSE_PEOPLE_H
#define BROOD_WAREHOUSE_PEOPLE_H

#include "warehouse/call.h"

/* These two need no token. Each returns a login: a token that lasts `login_ttl`. */
bool people_sign_up(struct call *call, struct error *err);
bool people_log_in(struct call *call, struct error *err);

bool people_follow_link(struct call *call, struct error *err);
bool people_log_out(struct call *call, struct error *err);
bool people_set_password(struct call *call, struct error *err);

#endif
