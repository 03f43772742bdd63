#include "s3/reply.h"

#include <expat.h>

#include "base/field.h"
#include "base/text.h"

struct reading {
    json_t *reply;
    json_t *object; /* being gathered */
    struct buffer text;
    bool is_known;
};

static void on_start(void *context, const char *name, const char **attributes UNUSED)
{
    struct reading *reading = context;
    reading->text.length = 0;
    reading->is_known |= text_equal(name, "ListBucketResult") || text_equal(name, "Error");
}

static void on_text(void *context, const char *text, int length)
{
    struct reading *reading = context;
    buffer_add(&reading->text, text, (size_t)length);
}

static void on_end(void *context, const char *name)
{
    static const struct {
        const char *element;
        const char *field;
        bool of_object;
    } fields[] = {{"Key", "key", true},
                  {"ETag", "etag", true},
                  {"NextContinuationToken", "next", false},
                  {"Code", "code", false},
                  {"Message", "message", false}};
    struct reading *reading = context;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (text_equal(name, fields[i].element) && reading->text.length > 0)
            json_object_set_new(fields[i].of_object ? reading->object : reading->reply,
                                fields[i].field, json_string(buffer_text(&reading->text)));
    }
    if (!text_equal(name, "Contents"))
        return;
    if (field_is_set(reading->object, "key") && field_is_set(reading->object, "etag"))
        json_array_append_new(json_object_get(reading->reply, "objects"),
                              json_copy(reading->object));
    json_object_clear(reading->object);
}

json_t *reply_parse(const struct buffer *xml)
{
    json_auto_t *reply = json_pack("{s:[]}", "objects");
    json_auto_t *object = json_object();
    struct reading reading = {.reply = reply, .object = object};
    XML_Parser parser = XML_ParserCreate("UTF-8");
    XML_SetUserData(parser, &reading);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    bool ok = XML_Parse(parser, xml->data, (int)xml->length, true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    buffer_free(&reading.text);
    return ok && reading.is_known ? json_incref(reply) : NULL;
}
