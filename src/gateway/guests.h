/* gateway/guests.h - sessions whose client is at another node of the cluster. Each is relayed as a
 * client's is, with the stream from that node in the client's place. So it is here that a session
 * is counted, drained, and told why it ends. */
#ifndef BROOD_GATEWAY_GUESTS_H
#define BROOD_GATEWAY_GUESTS_H

#include "gateway/port.h"

/* Until the port drains. It must outlast its warehouse. */
void guests_admit(struct port *port);

#endif
