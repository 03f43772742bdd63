#include "net/peer.h"

#include <netdb.h>
#include <stddef.h>

struct peer peer_of(int fd)
{
    struct peer peer = {0};
    struct sockaddr_storage address;
    socklen_t length = sizeof address;
    if (getpeername(fd, (struct sockaddr *)&address, &length) == 0)
        getnameinfo((struct sockaddr *)&address, length, peer.text, sizeof peer.text, NULL, 0,
                    NI_NUMERICHOST);
    return peer;
}
