#include "warehouse/instances.h"

#include "base/clock.h"
#include "base/text.h"
#include "warehouse/accounts.h"

#define DEFAULT_FLOCK_SIZE 16
#define LEAST_COOLDOWN     MINUTE
#define MOST_COOLDOWN      DAY

/* NULL if the account has the defaults. */
static const json_t *find_choice(struct catalog *catalog, const struct id *account_id,
                                 bool read_scaling)
{
    return catalog_row(catalog,
                       "SELECT * FROM instances WHERE account_id = $1 AND read_scaling = $2", "ib",
                       account_id, read_scaling);
}

static int64_t flock_size_of(const json_t *choice)
{
    return choice ? field_integer(choice, "flock_size") : DEFAULT_FLOCK_SIZE;
}

bool instances_plan(void *context, const struct scope *scope, struct flock_plan *plan,
                    struct error *err)
{
    const struct warehouse *warehouse = context;
    struct catalog *catalog = catalog_borrow(warehouse->catalogs);
    const json_t *choice = find_choice(catalog, &scope->account_id, scope->read_scaling);
    bool ok = catalog_ok(catalog, err) &&
              (plan->size = size_find(field_text_or(choice, "size", SIZE_DEFAULT), err));
    plan->ducklings = scope->read_scaling ? (size_t)flock_size_of(choice) : 1;
    plan->cooldown = field_integer(choice, "cooldown");
    catalog_return(catalog);

    if (ok && !plan->cooldown)
        plan->cooldown = size_cooldown(plan->size, warehouse->config);
    if (!ok || plan->ducklings > 0)
        return ok;
    error_set(err, SQLSTATE_CONFIGURED_LIMIT, "read scaling is turned off for this account");
    return error_hint(err, "An admin can raise its flock_size with PUT /v1/users/NAME/instances.");
}

static json_t *show_choice(const json_t *choice, bool read_scaling)
{
    json_int_t cooldown = field_integer(choice, "cooldown") / SECOND;
    return json_pack("{s:s, s:o*, s:o*}", "instance_size",
                     field_text_or(choice, "size", SIZE_DEFAULT), "flock_size",
                     read_scaling ? json_integer(flock_size_of(choice)) : NULL, "cooldown_seconds",
                     cooldown ? json_integer(cooldown) : NULL);
}

static json_t *show_choices(struct catalog *catalog, const struct id *account_id)
{
    return json_pack("{s:o, s:o}", "read_write",
                     show_choice(find_choice(catalog, account_id, false), false), "read_scaling",
                     show_choice(find_choice(catalog, account_id, true), true));
}

bool instances_get(struct call *call, struct error *err)
{
    const json_t *account =
        accounts_find_managed(call, field_text_or(call->arguments, "username", ""), err);
    struct id account_id = field_id(account, "id");
    if (account)
        call->result = show_choices(call->catalog, &account_id);
    return account != NULL;
}

struct choice {
    const char *size;
    json_int_t flock_size;
    json_t *cooldown_seconds;
};

static bool check_cooldown(const struct choice *choice, struct error *err)
{
    json_int_t seconds = json_integer_value(choice->cooldown_seconds);
    if (!choice->cooldown_seconds || json_is_null(choice->cooldown_seconds))
        return true;
    if (text_equal(choice->size, "pulse"))
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "cooldown_seconds cannot be set for a pulse instance");
    return (seconds >= LEAST_COOLDOWN / SECOND && seconds <= MOST_COOLDOWN / SECOND) ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "cooldown_seconds must be a whole number from %d to %d",
                     (int)(LEAST_COOLDOWN / SECOND), (int)(MOST_COOLDOWN / SECOND));
}

static bool save_choice(struct catalog *catalog, const struct id *account_id, bool read_scaling,
                        const struct choice *choice, struct error *err)
{
    if (!size_find(choice->size, err) || !check_cooldown(choice, err))
        return false;
    if (choice->flock_size < 0 || choice->flock_size > FLOCK_MOST_SLOTS)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "flock_size must be from 0 to %d",
                         FLOCK_MOST_SLOTS);
    catalog_run(catalog,
                "INSERT INTO instances VALUES ($1, $2, $3, $4, $5) "
                "ON CONFLICT (account_id, read_scaling) "
                "DO UPDATE SET size = $3, flock_size = $4, cooldown = $5",
                "ibsIN", account_id, read_scaling, choice->size, (int64_t)choice->flock_size,
                (int64_t)json_integer_value(choice->cooldown_seconds) * SECOND);
    return true;
}

bool instances_set(struct call *call, struct error *err)
{
    const char *username;
    struct choice writer = {.flock_size = 1};
    struct choice replicas = {.flock_size = DEFAULT_FLOCK_SIZE};
    if (!call_unpack(call, err, "{s:s, s:{s:{s:s, s?o !}, s:{s:s, s?I, s?o !} !} !}", "username",
                     &username, "config", "read_write", "instance_size", &writer.size,
                     "cooldown_seconds", &writer.cooldown_seconds, "read_scaling", "instance_size",
                     &replicas.size, "flock_size", &replicas.flock_size, "cooldown_seconds",
                     &replicas.cooldown_seconds))
        return false;

    catalog_begin(call->catalog);
    struct id account_id = field_id(accounts_find_managed(call, username, err), "id");
    if (!id_is_set(&account_id) || !save_choice(call->catalog, &account_id, false, &writer, err) ||
        !save_choice(call->catalog, &account_id, true, &replicas, err))
        return false;
    call->result = show_choices(call->catalog, &account_id);
    return catalog_commit(call->catalog, err);
}

bool instances_list_active(struct call *call, struct error *err UNUSED)
{
    json_auto_t *by_account = flocks_survey(call->warehouse->flocks);
    json_t *accounts = json_array();
    const char *account_id;
    json_t *ducklings;
    json_object_foreach (by_account, account_id, ducklings) {
        const json_t *account = catalog_row(
            call->catalog, "SELECT name FROM accounts WHERE id = $1 AND organization_id = $2", "ss",
            account_id, field_text(call->account, "organization_id"));
        if (account)
            json_array_append_new(accounts,
                                  json_pack("{s:s, s:O}", "username", field_text(account, "name"),
                                            "ducklings", ducklings));
    }
    call->result = json_pack("{s:o}", "accounts", accounts);
    return true;
}

bool instances_shut_down(struct call *call, struct error *err UNUSED)
{
    flocks_shut_down(call->warehouse->flocks, call->scope,
                     field_flag(call->arguments, "terminate"));
    return true;
}
