/* Deriving a filtered share's snapshot: dropping what its pattern leaves out, in a draft. */
#include "base/field.h"
#include "base/text.h"
#include "sql/pattern.h"
#include "store/volume.h"
#include "workspace/attach.h"
#include "workspace/contents.h"
#include "workspace/gateway.h"

struct filter {
    struct connection *connection;
    const char *database; /* a random name, which no view can have in it */
    const json_t *pattern;
    bool is_new_pattern;
    json_t *matched; /* the entries that have, as keys */
    json_t *views;   /* that are kept */
    json_t *schemas; /* that have something kept, as keys */
};

static bool is_listed(struct filter *filter, const json_t *object)
{
    bool listed = false;
    size_t i;
    const json_t *entry;
    json_array_foreach (filter->pattern, i, entry) {
        const char *text = json_string_value(entry);
        if (pattern_matches(text, field_text(object, "schema"), field_text(object, "name"))) {
            json_object_set_new(filter->matched, text, json_true());
            listed = true;
        }
    }
    return listed;
}

/* Nothing is written through a filtered share, and a trigger's text may name what is hidden. A
 * schema has an empty name here, so `sales.*` keeps it even while it holds nothing. */
static bool is_kept(struct filter *filter, enum content_kind kind, const json_t *object)
{
    return kind != CONTENT_TRIGGER &&
           (is_listed(filter, object) || field_flag(object, "needed") ||
            (kind == CONTENT_SCHEMA &&
             field_is_set(filter->schemas, field_text(object, "schema"))));
}

static void keep(struct filter *filter, enum content_kind kind, json_t *object)
{
    if (kind == CONTENT_VIEW)
        json_array_append(filter->views, object);
    const char *schema = field_text(object, "schema");
    for (size_t length = strlen(schema); length > 0; length--) {
        if (schema[length] == '.' || schema[length] == '\0')
            json_object_setn_new(filter->schemas, schema, length, json_true());
    }
}

static bool run(struct filter *filter, const char *verb, const json_t *object, struct error *err)
{
    char *sql = text_format("%s %s", verb, field_text(object, "path"));
    bool ok = connection_run(filter->connection, sql, NULL, err);
    free(sql);
    return ok;
}

static bool drop(struct filter *filter, const json_t *object, struct error *err)
{
    char verb[32];
    text_write(verb, sizeof verb, "DROP %s IF EXISTS", field_text(object, "keyword"));
    return run(filter, verb, object, err);
}

/* Leaves a failure of the machine as it is. */
static bool refuse_split(const char *problem, const json_t *object, struct error *err)
{
    if (err->sqlstate[0] == '5' || err->sqlstate[0] == 'X')
        return false;
    struct error cause = *err;
    error_set(err, SQLSTATE_DEPENDENT_OBJECTS, "INCLUDE_PATTERN cannot %s \"%s.%s\": %s", problem,
              field_text(object, "schema"), field_text(object, "name"), cause.message);
    return error_hint(err, "Include both an object and what it depends on, or neither.");
}

static bool drop_unlisted(struct filter *filter, enum content_kind kind, struct error *err)
{
    json_auto_t *objects = contents_list(filter->connection, filter->database, kind, err);
    size_t i;
    json_t *object;
    json_array_foreach (objects, i, object) {
        if (is_kept(filter, kind, object))
            keep(filter, kind, object);
        else if (!drop(filter, object, err))
            return refuse_split("leave out", object, err);
    }
    return objects != NULL;
}

/* A view over a hidden table would read the reader's table of that name. One that the owner has
 * made since the pattern was accepted is hidden too, so that the rest of the share goes on. */
static bool check_views(struct filter *filter, struct error *err)
{
    size_t i;
    const json_t *view;
    json_array_foreach (filter->views, i, view) {
        if (!run(filter, "DESCRIBE FROM", view, err) &&
            (filter->is_new_pattern ? !refuse_split("include view", view, err)
                                    : !drop(filter, view, err)))
            return false;
    }
    return true;
}

static bool check_entries(const struct filter *filter, struct error *err)
{
    size_t i;
    const json_t *entry;
    json_array_foreach (filter->pattern, i, entry) {
        if (filter->is_new_pattern && !field_is_set(filter->matched, json_string_value(entry)))
            return error_set(err, SQLSTATE_UNDEFINED_TABLE,
                             "INCLUDE_PATTERN entry \"%s\" matches nothing in the database",
                             json_string_value(entry));
    }
    return true;
}

static bool apply(struct filter *filter, struct error *err)
{
    bool ok = (filter->connection = connection_open(err)) &&
              connection_use(filter->connection, filter->database, err) &&
              connection_run(filter->connection, "BEGIN", NULL, err);
    for (enum content_kind kind = 0; ok && kind < CONTENT_KINDS; kind++)
        ok = drop_unlisted(filter, kind, err);
    ok = ok && check_entries(filter, err) &&
         connection_check_transaction(filter->connection, err) &&
         connection_run(filter->connection, "COMMIT", NULL, err) && check_views(filter, err);
    connection_close(filter->connection);
    return ok;
}

bool workspace_filter(const struct message *order, struct error *err)
{
    struct id name = id_new();
    struct attach attach;
    if (!gateway_open_draft(order, &attach, err))
        return false;
    json_auto_t *matched = json_object();
    json_auto_t *views = json_array();
    json_auto_t *schemas = json_object();
    struct filter filter = {
        .database = name.text,
        .pattern = json_object_get(order->body, "pattern"),
        .is_new_pattern = field_flag(order->body, "is_new_pattern"),
        .matched = matched,
        .views = views,
        .schemas = schemas,
    };

    /* Only after a checkpoint and tidying are the hidden tables' blocks gone from the map. */
    bool attached = attach_mount(&attach, name.text, err);
    bool ok = attached && apply(&filter, err) && attach_run("CHECKPOINT", name.text, "", err) &&
              volume_tidy(attach.volume, err) && gateway_publish_draft(&attach, err);
    volume_fence(attach.volume);
    if (attached)
        attach_detach(name.text);
    attach_release(&attach);
    return ok;
}
