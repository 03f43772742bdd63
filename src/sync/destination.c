#include "sync/destination.h"

#include <stdlib.h>

bool destination_open(struct destination *destination, const struct job *job, struct error *err)
{
    struct side *side = &destination->side;
    const json_t *place = json_object_get(job->settings, "destination");
    const char *schema = field_text(place, "schema");
    if (!side_open_local(side, job, field_text(place, "database"), err))
        return false;
    destination->table = side_name_table(side, place);
    json_auto_t *found = side_query(
        side, err,
        "SELECT table_name FROM duckdb_schemas() LEFT JOIN (SELECT database_name, schema_name,"
        "  table_name FROM duckdb_tables() WHERE lower(table_name) = lower(%L))"
        "  USING (database_name, schema_name) "
        "WHERE database_name = current_database() AND lower(schema_name) = lower(%L)",
        field_text(place, "table_name"), schema);
    destination->is_fresh = job->is_full || !cell(found, 0, 0);

    /* A transaction that reads first loses to another duckling's lease, so this one starts by
     * writing. A table that it makes here is replaced before the commit. */
    return found && side_run(side, err, "BEGIN") &&
           (json_array_size(found) > 0 || side_run(side, err, "CREATE SCHEMA %N", schema)) &&
           side_run(side, err, "CREATE TABLE IF NOT EXISTS %s (placeholder INTEGER)",
                    destination->table);
}

bool destination_commit(struct destination *destination, struct job *job, struct error *err)
{
    int64_t count;
    if (!side_count(&destination->side, destination->table, &count, err))
        return false;
    json_object_set_new(job->outcome, "row_count", json_integer(count));
    return side_run(&destination->side, err, "COMMIT");
}

void destination_close(struct destination *destination)
{
    side_close(&destination->side);
    free(destination->table);
}
