/* net/peer.h - who is at the other end of a socket. */
#ifndef BROOD_NET_PEER_H
#define BROOD_NET_PEER_H

/* A numeric address without its port, or empty if it is not known. */
struct peer {
    char text[64];
};

struct peer peer_of(int fd);

#endif
