#include "warehouse/nodes.h"

static json_t *show_node(const json_t *row)
{
    const char *status = field_flag(row, "is_expelled")   ? "expelled"
                         : field_flag(row, "is_draining") ? "draining"
                                                          : "serving";
    return json_pack("{s:s, s:s, s:s, s:s, s:o, s:I}", "id", field_text(row, "id"), "name",
                     field_text(row, "name"), "address", field_text(row, "address"), "status",
                     status, "joined_ts", show_time(row, "joined_at"), "ducklings",
                     (json_int_t)field_integer(row, "ducklings"));
}

bool nodes_list(struct call *call, struct error *err UNUSED)
{
    const json_t *rows =
        call->warehouse->cluster
            ? catalog_rows(call->catalog,
                           "SELECT *, (SELECT count(*) FROM places WHERE node_id = nodes.id)"
                           "  AS ducklings FROM nodes ORDER BY name, joined_at",
                           "")
            : NULL;
    call->result = json_pack("{s:o}", "nodes", show_rows(rows, show_node));
    return true;
}
