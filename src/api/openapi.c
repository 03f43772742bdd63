/* GET /v1/openapi.json: the table of routes, with what the contract says of each. */
#include <ctype.h>

#include "api/contract.h"
#include "api/routes.h"
#include "base/field.h"
#include "base/text.h"

#define SCHEMAS "#/components/schemas/"

static json_t *schema_of(const json_t *shape);

static size_t name_length(const char *field)
{
    return strcspn(field, "?");
}

static json_t *object_schema(const json_t *shape)
{
    json_t *properties = json_object();
    json_t *required = json_array();
    const char *field;
    json_t *member;
    json_object_foreach ((json_t *)shape, field, member) {
        json_t *schema = schema_of(member);
        if (field[name_length(field)])
            schema = json_pack("{s:[o, {s:s}]}", "anyOf", schema, "type", "null");
        else
            json_array_append_new(required, json_string(field));
        json_object_setn_new(properties, field, name_length(field), schema);
    }
    return json_pack("{s:s, s:o, s:o}", "type", "object", "properties", properties, "required",
                     required);
}

static json_t *choice_schema(const char *choices)
{
    json_t *values = json_array();
    for (size_t length; *choices; choices += length + (choices[length] == '|')) {
        length = strcspn(choices, "|");
        json_array_append_new(values, json_stringn(choices, length));
    }
    return json_pack("{s:s, s:o}", "type", "string", "enum", values);
}

static json_t *schema_of(const json_t *shape)
{
    const char *name = json_string_value(shape);
    if (json_is_array(shape))
        return json_pack("{s:s, s:o}", "type", "array", "items",
                         schema_of(json_array_get(shape, 0)));
    if (!name)
        return object_schema(shape);
    if (strchr(name, '|'))
        return choice_schema(name);
    if (isupper((unsigned char)*name))
        return json_pack("{s:s+}", "$ref", SCHEMAS, name);
    return text_equal(name, "any") ? json_object() : json_pack("{s:s}", "type", name);
}

/* `shape` and `media_types` may each be NULL. */
static json_t *content_of(const json_t *shape, const json_t *media_types)
{
    json_t *content = json_object();
    if (shape)
        json_object_set_new(content, "application/json",
                            json_pack("{s:o}", "schema", schema_of(shape)));
    for (size_t i = 0; i < json_array_size(media_types); i++)
        json_object_set_new(
            content, field_item(media_types, i),
            json_pack("{s:{s:s, s:s}}", "schema", "type", "string", "format", "binary"));
    return content;
}

static json_t *parameters_of(const struct route *route, const json_t *query)
{
    json_t *parameters = json_array();
    for (const char *name = route->path; (name = strchr(name, '{')); name++)
        json_array_append_new(parameters, json_pack("{s:s%, s:s, s:b, s:{s:s}}", "name", name + 1,
                                                    strcspn(name + 1, "}"), "in", "path",
                                                    "required", true, "schema", "type", "string"));
    const char *field;
    json_t *shape;
    json_object_foreach ((json_t *)query, field, shape)
        json_array_append_new(parameters,
                              json_pack("{s:s%, s:s, s:b, s:o}", "name", field, name_length(field),
                                        "in", "query", "required", !field[name_length(field)],
                                        "schema", schema_of(shape)));
    return parameters;
}

static json_t *responses_of(const json_t *call)
{
    json_auto_t *error = json_string("Error");
    json_auto_t *plain = json_pack("[s]", "text/plain");
    json_auto_t *empty = json_object();
    const json_t *gives = json_object_get(call, "gives");
    const json_t *returns = json_object_get(call, "returns");
    return json_pack("{s:{s:s, s:o}, s:{s:s, s:o}}", "2XX", "description", "Success", "content",
                     content_of(returns || gives ? returns : empty, gives), "default",
                     "description", "Failure. A malformed URL is refused in plain text.", "content",
                     content_of(error, plain));
}

static json_t *describe(const struct route *route, const json_t *call)
{
    const json_t *body = json_object_get(call, "body");
    const json_t *takes = json_object_get(call, "takes");
    json_t *request = body || takes ? json_pack("{s:o}", "content", content_of(body, takes)) : NULL;
    return json_pack("{s:s, s:o, s:o*, s:o, s:o*}", "summary", field_text(call, "summary"),
                     "parameters", parameters_of(route, json_object_get(call, "query")),
                     "requestBody", request, "responses", responses_of(call), "security",
                     route->endpoint->is_public ? json_array() : NULL);
}

static json_t *describe_paths(void)
{
    json_t *paths = json_object();
    size_t count;
    const struct route *routes = routes_list(&count);
    for (const struct route *route = routes; route < routes + count; route++) {
        const json_t *call = contract_call(route);
        if (!call)
            continue;
        char method[8];
        text_write(method, sizeof method, "%s", route->method);
        text_lowercase(method);
        json_auto_t *addition = json_pack("{s:{s:o}}", route->path, method, describe(route, call));
        json_object_update_recursive(paths, addition);
    }
    return paths;
}

static bool respond(struct exchange *exchange, UNUSED struct error *err)
{
    json_t *schemas = json_object();
    const char *name;
    json_t *shape;
    json_object_foreach ((json_t *)contract_shapes(), name, shape)
        json_object_set_new(schemas, name, schema_of(shape));
    json_t *components = json_pack("{s:o, s:{s:{s:s, s:s}}}", "schemas", schemas, "securitySchemes",
                                   "token", "type", "http", "scheme", "bearer");
    return exchange_reply(exchange,
                          json_pack("{s:s, s:{s:s, s:s}, s:[{s:[]}], s:o, s:o}", "openapi", "3.1.0",
                                    "info", "title", "Brood", "version", BROOD_VERSION, "security",
                                    "token", "paths", describe_paths(), "components", components));
}

const struct endpoint openapi_endpoint = {.respond = respond, .is_public = true};
