/* duckling/control.h - a duckling's side of its control socket. */
#ifndef BROOD_DUCKLING_CONTROL_H
#define BROOD_DUCKLING_CONTROL_H

struct error;

/* Does what the gateway says, and exits when the socket closes. Returns only if it cannot start. */
void control_serve(int control_fd, struct error *err);

#endif
