#include "session/history.h"

#include "meter/meter.h"

static int64_t bytes_out(const struct wire *wire)
{
    return (int64_t)(wire->flushed + wire->out.length);
}

void history_begin(struct session *session, const struct query *query)
{
    session->bytes_out_before = bytes_out(&session->wire);
    meter_begin(session->meter, query->sql, settings_get(session->settings, "application_name"));
}

void history_end(struct session *session, const struct query *query, const struct portal *portal,
                 const struct error *failure)
{
    struct wire *wire = &session->wire;
    meter_end(session->meter, &(struct outcome){
                                  .tag = portal ? portal->traits.tag : query->traits.tag,
                                  .failure = failure,
                                  .cache_hit = portal && portal->cache_hit,
                                  .bytes_in = (int64_t)wire->taken,
                                  .bytes_out = bytes_out(wire) - session->bytes_out_before,
                              });
    wire->taken = 0;
}

bool history_refuse(struct session *session, const struct query *query, const struct error *err)
{
    if (!session->running) {
        history_begin(session, query);
        history_end(session, query, NULL, err);
    }
    return false;
}
