/* A client's first packet, which anyone may send. What it yields goes into JSON and the audit log,
 * so it must be UTF-8, and each setting must have one spelling. */
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "gateway/startup.h"

static void check_session(const struct startup *startup)
{
    if (!text_is_utf8(startup->database, strlen(startup->database)))
        abort();
    const char *name;
    const json_t *value;
    json_object_foreach (startup->settings, name, value) {
        if (!json_is_string(value) || strpbrk(name, "-ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
            abort();
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct startup startup;
    struct error err = {0};
    if (!startup_decode(reader_of(data, size), &startup, &err)) {
        if (strlen(err.sqlstate) != 5 || !text_is_utf8(err.message, strlen(err.message)))
            abort();
    } else if (startup.kind == STARTUP_SESSION) {
        check_session(&startup);
    }
    startup_free(&startup);
    return 0;
}
