#include "warehouse/call.h"

#include <string.h>

#include "base/text.h"

enum role role_of(const json_t *account)
{
    const char *role = field_text(account, "role");
    if (text_equal(role, "admin"))
        return field_flag(account, "is_operator") ? ROLE_OPERATOR : ROLE_ADMIN;
    return text_equal(role, "builder") ? ROLE_BUILDER : ROLE_EXPLORER;
}

bool call_unpack(struct call *call, struct error *err, const char *format, ...)
{
    json_error_t problem;
    va_list fields;
    va_start(fields, format);
    int status = json_vunpack_ex(call->arguments, &problem, 0, format, fields);
    va_end(fields);
    return status == 0 ||
           error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid request: %s", problem.text);
}

bool check_name(const char *kind, const char *name, struct error *err)
{
    if (!name || !*name)
        return error_set(err, SQLSTATE_INVALID_NAME, "%s name cannot be empty", kind);
    if (strlen(name) > NAME_MAX_BYTES)
        return error_set(err, SQLSTATE_NAME_TOO_LONG, "%s name cannot be longer than %d bytes",
                         kind, NAME_MAX_BYTES);
    return true;
}
