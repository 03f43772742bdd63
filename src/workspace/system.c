/* What the zygote prepares once for every duckling: Brood's SQL functions, the map of a blank
 * database, and the system database. */
#include "base/field.h"
#include "base/text.h"
#include "engine/engine.h"
#include "engine/function.h"
#include "store/volume.h"
#include "workspace/attach.h"
#include "workspace/gateway.h"

extern const char embedded_md_information_schema_sql[];

/* The zygote may evaluate these while it warms up, before there is a tenant. */
static char *account_name(const char *argument UNUSED, struct error *err UNUSED)
{
    return text_copy(workspace.tenant ? workspace.tenant->account : "");
}

static char *duckling_name(const char *argument UNUSED, struct error *err UNUSED)
{
    return text_copy(workspace.tenant ? workspace.tenant->duckling : "");
}

static char *version(const char *argument UNUSED, struct error *err UNUSED)
{
    return text_copy("v" BROOD_VERSION);
}

static char *list(const char *name, struct error *err)
{
    if (!workspace.tenant)
        return text_copy("[]");
    char *operation = text_format("list_%s", name);
    json_auto_t *arguments = json_object();
    json_auto_t *rows = gateway_run(operation, arguments, err);
    free(operation);
    return rows ? json_dumps(rows, JSON_COMPACT) : NULL;
}

static bool cancel_backend(void *owner UNUSED, char *const *arguments, char **result,
                           struct error *err)
{
    int64_t pid = 0;
    json_auto_t *request =
        json_pack("{s:i}", "pid", text_to_integer(arguments[0], &pid) ? (int)pid : 0);
    json_auto_t *outcome = gateway_run("cancel_backend", request, err);
    if (outcome)
        *result = text_copy(field_flag(outcome, "found") ? "true" : "false");
    return outcome != NULL;
}

static const struct scalar_function cancel_function = {
    "pg_cancel_backend", {"INTEGER"}, "BOOLEAN", .has_effects = true, .body = cancel_backend};

static const struct function {
    const char *name;
    int arguments;
    char *(*body)(const char *argument, struct error *err);
} functions[] = {
    {"md_user", 0, account_name},
    {"__md_duckling_id", 0, duckling_name},
    {"md_version", 0, version},
    {"brood_list", 1, list},
};

static bool define_functions(struct error *err)
{
    for (const struct function *each = functions; each < functions + COUNT_OF(functions); each++) {
        if (!engine_define_function(each->name, each->arguments, each->body, err))
            return false;
    }
    return function_define_scalar(&cancel_function, err);
}

static bool build(struct attach *attach, const char *more_sql, struct error *err)
{
    if (!attach_mount(attach, SYSTEM_DATABASE, err))
        return false;
    volume_encode_map(attach->volume, &workspace.blank_map);
    return attach_run("USE", SYSTEM_DATABASE, embedded_md_information_schema_sql, err) &&
           attach_run("USE", SYSTEM_DATABASE, more_sql, err) &&
           attach_run("CHECKPOINT", SYSTEM_DATABASE, "", err) &&
           engine_detach(SYSTEM_DATABASE, err);
}

bool workspace_prepare(const char *more_sql, struct error *err)
{
    struct attach draft = {.volume = volume_new_in_memory(), .writable = true};
    struct attach final = {.volume = draft.volume};
    bool ok = define_functions(err) && build(&draft, more_sql, err);
    volume_fence(draft.volume);
    ok = ok && attach_mount(&final, SYSTEM_DATABASE, err);
    final.volume = NULL;
    attach_release(&final);
    attach_release(&draft);
    return ok;
}
