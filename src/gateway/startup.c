#include "gateway/startup.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/text.h"
#include "net/url.h"

#define CODE_CANCEL 80877102
#define CODE_TLS    80877103
#define CODE_GSS    80877104

static bool invalid_packet(struct error *err)
{
    return error_set(err, SQLSTATE_PROTOCOL_VIOLATION, "invalid startup packet");
}

static bool not_utf8(struct error *err)
{
    return error_set(err, SQLSTATE_INVALID_ENCODING, "the startup packet is not valid UTF-8");
}

/* Names are kept in lowercase, with underscores for hyphens, so that each has one spelling. */
static bool add_setting(json_t *settings, const char *name, size_t length, const char *value,
                        struct error *err)
{
    char *key = text_format("%.*s", (int)length, name);
    for (char *byte = key; *byte; byte++)
        *byte = (char)(*byte == '-' ? '_' : tolower((unsigned char)*byte));
    bool ok = json_object_set_new(settings, key, json_string(value)) == 0 || not_utf8(err);
    free(key);
    return ok;
}

static bool add_assignment(json_t *settings, const char *assignment, struct error *err)
{
    const char *equals = strchr(assignment, '=');
    if (!text_is_utf8(assignment, strlen(assignment)))
        return not_utf8(err);
    if (!equals)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "connection option \"%s\" needs a value",
                         assignment);
    return add_setting(settings, assignment, (size_t)(equals - assignment), equals + 1, err);
}

/* Words end at a blank that has no backslash before it. Returns NULL when none is left. */
static const char *next_word(const char **options, struct buffer *word)
{
    const char *next = *options;
    while (isspace((unsigned char)*next))
        next++;
    word->length = 0;
    for (; *next && !isspace((unsigned char)*next); next++) {
        next += *next == '\\' && next[1];
        buffer_add(word, next, 1);
    }
    *options = next;
    return word->length > 0 ? buffer_text(word) : NULL;
}

static bool add_options(json_t *settings, const char *options, struct error *err)
{
    struct buffer scratch = {0};
    bool ok = true;
    for (const char *word; ok && (word = next_word(&options, &scratch));) {
        const char *assignment = text_after(word, "--");
        if (!assignment)
            assignment =
                text_equal(word, "-c") ? next_word(&options, &scratch) : text_after(word, "-c");
        ok = assignment ? add_assignment(settings, assignment, err)
                        : error_set(err, SQLSTATE_SYNTAX_ERROR,
                                    "connection options must be --key=value or -c key=value");
    }
    buffer_free(&scratch);
    return ok;
}

/* A name, `md:`, or `md:NAME?key=value&...`. */
static bool add_database(struct startup *startup, const char *database, struct error *err)
{
    const char *path = text_after(database, "md:");
    size_t length = path ? strcspn(path, "?") : 0;
    startup->database = path ? url_decode(path, length) : text_copy(database);
    bool ok = text_is_utf8(startup->database, strlen(startup->database)) || not_utf8(err);

    for (const char *pair = path ? path + length : ""; ok && *pair; pair += length) {
        length = strcspn(++pair, "&");
        char *assignment = url_decode(pair, length);
        ok = length == 0 || add_assignment(startup->settings, assignment, err);
        free(assignment);
    }
    return ok;
}

static bool decode_parameters(struct reader body, struct startup *startup, struct error *err)
{
    startup->settings = json_object();
    startup->protocol_options = json_array();
    const char *database = "";
    bool ok = true;
    for (const char *name; ok && *(name = reader_cstring(&body));) {
        const char *value = reader_cstring(&body);
        if (text_equal(name, "database"))
            database = value;
        else if (text_equal(name, "options"))
            ok = add_options(startup->settings, value, err);
        else if (text_after(name, "_pq_."))
            json_array_append_new(startup->protocol_options, json_string(name));
        else if (!text_equal(name, "user")) /* the token alone decides the account */
            ok = add_setting(startup->settings, name, strlen(name), value, err);
    }
    if (ok && !reader_done(&body))
        return invalid_packet(err);
    return ok && add_database(startup, database, err);
}

bool startup_decode(struct reader body, struct startup *startup, struct error *err)
{
    *startup = (struct startup){0};
    uint32_t code = reader_u32(&body);
    if (code == CODE_CANCEL) {
        startup->kind = STARTUP_CANCEL;
        startup->key.process_id = (int32_t)reader_u32(&body);
        startup->key.secret = reader_u32(&body);
    } else if (code == CODE_TLS || code == CODE_GSS) {
        startup->kind = code == CODE_TLS ? STARTUP_TLS : STARTUP_GSS;
    } else if (code >> 16 == 3) {
        startup->wants_newer_protocol = (code & 0xFFFF) > 0;
        return decode_parameters(body, startup, err);
    } else {
        return error_set(err, SQLSTATE_FEATURE_NOT_SUPPORTED,
                         "unsupported frontend protocol %u.%u: the server supports 3.0", code >> 16,
                         code & 0xFFFF);
    }
    return reader_done(&body) || invalid_packet(err);
}

void startup_free(struct startup *startup)
{
    json_decref(startup->protocol_options);
    json_decref(startup->settings);
    free(startup->database);
    *startup = (struct startup){0};
}
