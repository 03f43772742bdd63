#include "gateway/port.h"

#include "base/error.h"
#include "config/config.h"
#include "pg/message.h"

bool port_has_room(const struct port *port, struct error *err)
{
    if (port->draining)
        return error_set(err, SQLSTATE_CANNOT_CONNECT_NOW, "the server is shutting down");
    return port->clients <= port->config->max_connections ||
           error_set(err, SQLSTATE_TOO_MANY_CONNECTIONS, "sorry, too many clients already");
}

void port_dismiss(struct port *port, struct stream *client, const struct error *fatal)
{
    if (fatal) {
        struct buffer out = {0};
        pg_add_report(&out, PG_FATAL, fatal);
        stream_write(client, out.data, out.length);
        buffer_free(&out);
    }
    stream_close(client);
    port->clients--;
}
