/* Running Brood's own statements. */
#include "base/field.h"
#include "base/text.h"
#include "engine/engine.h"
#include "workspace/gateway.h"

/* `name` is NULL for every database. */
static bool refresh(const char *name, struct error *err)
{
    if (!workspace_list_sources(err))
        return false;
    workspace_lock();
    bool ok = true;
    struct database *named = name ? sources_find(name, strlen(name)) : NULL;
    if (name && !named)
        ok = error_set(err, SQLSTATE_UNDEFINED_DATABASE, "database \"%s\" does not exist", name);
    for (struct database *each = workspace.databases; ok && each; each = each->hh.next) {
        if (id_is_set(&each->source) && (!name || each == named))
            ok = database_ensure(each, 0, WANT_TO_READ, err);
    }
    workspace_unlock();
    return ok;
}

static void add_current_database(struct guest *guest, json_t *arguments)
{
    json_auto_t *rows = NULL;
    struct error ignored;
    if (connection_run(guest->connection, "SELECT system.main.current_database()", &rows, &ignored))
        json_object_set(arguments, "current_database", json_array_get(json_array_get(rows, 0), 0));
}

bool guest_command(struct guest *guest, const struct command *command, json_t **rows,
                   struct error *err)
{
    if (text_equal(command->form->operation, "refresh"))
        return refresh(field_text(command->arguments, "name"), err);

    json_auto_t *arguments = json_copy(command->arguments);
    if (!command->form->in_transaction)
        add_current_database(guest, arguments);
    json_object_set_new(arguments, "process_id", json_integer(guest->process_id));
    json_t *result = gateway_run(command->form->operation, arguments, err);
    if (result && command->form->columns)
        *rows = json_is_array(result) ? result : json_pack("[o]", result);
    else
        json_decref(result);
    return result != NULL;
}
