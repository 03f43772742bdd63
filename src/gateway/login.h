/* gateway/login.h - a Postgres client from its first byte until it has a session. */
#ifndef BROOD_GATEWAY_LOGIN_H
#define BROOD_GATEWAY_LOGIN_H

#include "gateway/port.h"

/* Takes `fd`, a non-blocking socket. */
void login_start(struct port *port, int fd);

/* For a shutdown: ends the logins that are waiting for their client. */
void logins_drain(struct port *port);

#endif
