#include "gateway/guests.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/memory.h"
#include "cluster/cluster.h"
#include "gateway/relay.h"
#include "warehouse/warehouse.h"

struct guest {
    struct port *port;
    struct arrival arrival;
    int client_fd;
};

static void on_arrived(void *argument)
{
    struct guest *guest = argument;
    relay_start_guest(guest->port, guest->client_fd, &guest->arrival);
    free(guest);
}

/* It counts as a client before the port is asked, so that a drain that begins now waits for it. */
static bool welcome(void *context, struct visit *visit, struct error *err)
{
    struct guest guest = {.port = context};
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, sockets) != 0)
        return error_set_errno(err, errno, "could not start a session");
    guest.client_fd = sockets[0];
    visit->reply.fd = sockets[1];

    guest.port->clients++;
    if (!port_has_room(guest.port, err) ||
        !warehouse_host(guest.port->warehouse, visit, &guest.arrival, err)) {
        guest.port->clients--;
        close(guest.client_fd);
        return false;
    }
    loop_post(guest.port->loop, on_arrived, memory_copy(&guest, sizeof guest));
    return true;
}

void guests_admit(struct port *port)
{
    warehouse_send_guests_to(port->warehouse, welcome, port);
}
