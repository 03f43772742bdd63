#include "gateway/port.h"

#include "pg/message.h"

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
