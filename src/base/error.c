#include "base/error.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

/* Formats aside first, so that an argument may be the error's own earlier message. */
static PRINTF_LIKE(3, 0) void set(struct error *err, const char *sqlstate, const char *format,
                                  va_list arguments)
{
    struct error fresh = {0};
    text_write(fresh.sqlstate, sizeof fresh.sqlstate, "%s", sqlstate);
    text_vwrite(fresh.message, sizeof fresh.message, format, arguments);
    *err = fresh;
}

bool error_set(struct error *err, const char *sqlstate, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set(err, sqlstate, format, arguments);
    va_end(arguments);
    return false;
}

static const char *sqlstate_of(int errnum)
{
    switch (errnum) {
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return SQLSTATE_DISK_FULL;
    case ENOMEM:
        return SQLSTATE_OUT_OF_MEMORY;
    case EMFILE:
    case ENFILE:
    case EAGAIN:
        return SQLSTATE_INSUFFICIENT_RESOURCES;
    case ENOENT:
        return SQLSTATE_UNDEFINED_FILE;
    default:
        return SQLSTATE_IO_ERROR;
    }
}

bool error_set_errno(struct error *err, int errnum, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    set(err, sqlstate_of(errnum), format, arguments);
    va_end(arguments);
    return error_set(err, err->sqlstate, "%s: %s", err->message, strerror(errnum));
}

bool error_hint(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vwrite(err->hint, sizeof err->hint, format, arguments);
    va_end(arguments);
    return false;
}

bool error_prefix(struct error *err, const char *format, ...)
{
    char prefix[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    text_vwrite(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    struct error cause = *err;
    text_write(err->message, sizeof err->message, "%s: %s", prefix, cause.message);
    return false;
}

bool error_add_context(struct error *err, const char *format, ...)
{
    char added[sizeof err->context];
    va_list arguments;
    va_start(arguments, format);
    text_vwrite(added, sizeof added, format, arguments);
    va_end(arguments);

    size_t used = strlen(err->context);
    text_write(err->context + used, sizeof err->context - used, "%s%s", used ? "; " : "", added);
    return false;
}

bool error_is(const struct error *err, const char *sqlstate)
{
    return strcmp(err->sqlstate, sqlstate) == 0;
}
