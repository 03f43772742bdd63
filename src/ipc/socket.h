/* ipc/socket.h - bytes and a descriptor over a Unix socket. Both calls block and set errno. */
#ifndef BROOD_IPC_SOCKET_H
#define BROOD_IPC_SOCKET_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/macros.h"

/* `attached` (borrowed, or -1) travels with the first byte. */
MUST_USE bool socket_send(int socket, const void *bytes, size_t length, int attached);

/* As read(). `*attached` becomes a descriptor that the caller owns, or -1. */
MUST_USE ssize_t socket_receive(int socket, void *bytes, size_t size, int *attached);

#endif
