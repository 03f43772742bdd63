#include "api/contract.h"

#include <ctype.h>
#include <pthread.h>

#include "base/error.h"
#include "base/text.h"

extern const char embedded_contract_json[];

static json_t *contract;

static void parse_contract(void)
{
    contract = json_loads(embedded_contract_json, JSON_REJECT_DUPLICATES, NULL);
}

static const json_t *section(const char *name)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, parse_contract);
    return json_object_get(contract, name);
}

const json_t *contract_call(const struct route *route)
{
    char key[256];
    text_write(key, sizeof key, "%s %s", route->method, route->path);
    return json_object_get(section("calls"), key);
}

const json_t *contract_shapes(void)
{
    return section("shapes");
}

static const json_t *resolve(const json_t *shape)
{
    const char *name = json_string_value(shape);
    bool is_named = name && isupper((unsigned char)*name) && !strchr(name, '|');
    return is_named ? json_object_get(contract_shapes(), name) : shape;
}

static const char *type_of(const json_t *value)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object",   [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "integer", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",   [JSON_NULL] = "null"};
    return names[json_typeof(value)];
}

static bool check_field(const char *name, const json_t *value, const json_t *shape,
                        struct error *err)
{
    if (!shape)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                         "invalid request: unknown field \"%s\"", name);
    const char *wanted = json_is_string(shape) ? json_string_value(shape) : type_of(shape);
    wanted = strchr(wanted, '|') ? "string" : wanted;
    return json_is_null(value) || text_equal(wanted, "any") || text_equal(wanted, type_of(value)) ||
           (text_equal(wanted, "number") && json_is_number(value)) ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE,
                     "invalid request: field \"%s\" must be of type %s, not %s", name, wanted,
                     type_of(value));
}

bool contract_check_body(const struct route *route, const json_t *body, struct error *err)
{
    const json_t *call = contract_call(route);
    const json_t *fields = resolve(json_object_get(call, "body"));
    const char *name;
    json_t *value;
    json_object_foreach (call ? (json_t *)body : NULL, name, value) {
        char optional[256];
        text_write(optional, sizeof optional, "%s?", name);
        const json_t *shape = strchr(name, '?') ? NULL : json_object_get(fields, name);
        if (!check_field(name, value, resolve(shape ? shape : json_object_get(fields, optional)),
                         err))
            return false;
    }
    return true;
}
