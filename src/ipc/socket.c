#include "ipc/socket.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

union control {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
};

bool socket_send(int socket, const void *bytes, size_t length, int attached)
{
    union control control = {.space = {0}};
    struct iovec rest = {.iov_base = (void *)bytes, .iov_len = length};
    struct msghdr header = {.msg_iov = &rest, .msg_iovlen = 1};
    if (attached >= 0) {
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(sizeof attached);
        memcpy(CMSG_DATA(&control.header), &attached, sizeof attached);
        header.msg_control = &control;
        header.msg_controllen = sizeof control;
    }
    while (rest.iov_len > 0) {
        ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));
        if (sent < 0)
            return false;
        rest.iov_base = (char *)rest.iov_base + sent;
        rest.iov_len -= (size_t)sent;
        header.msg_controllen = 0;
    }
    return true;
}

ssize_t socket_receive(int socket, void *bytes, size_t size, int *attached)
{
    /* Room for exactly one descriptor: the kernel closes any more that a peer sends. */
    union control control = {.space = {0}};
    struct iovec room = {.iov_base = bytes, .iov_len = size};
    struct msghdr header = {.msg_iov = &room,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof(int))};
    ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));

    *attached = -1;
    if (got >= 0 && control.header.cmsg_type == SCM_RIGHTS &&
        control.header.cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(attached, CMSG_DATA(&control.header), sizeof *attached);
    return got;
}
