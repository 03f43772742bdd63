#include "client/target.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/field.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"

static const char *flag_or_variable(const char *flag, const char *name)
{
    const char *value = flag ? flag : getenv(name);
    return value && *value ? value : NULL;
}

static bool read_url(struct target *target, const char *folder, struct error *err)
{
    char *path = text_format("%s/endpoints.json", folder);
    bool ok = access(path, R_OK) == 0 || errno == ENOENT ||
              error_set_errno(err, errno, "could not read \"%s\"", path);
    json_auto_t *endpoints = json_load_file(path, 0, NULL);
    free(path);
    target->url = text_copy(field_text(endpoints, "http"));
    if (!ok || target->url)
        return ok;
    error_set(err, SQLSTATE_CONNECTION_FAILURE, "no server is running on folder \"%s\"", folder);
    return error_hint(err, "Start one with `brood serve --data %s`.", folder);
}

static bool read_token(struct target *target, const char *folder, struct error *err)
{
    char *path = text_format("%s/admin.token", folder);
    struct buffer token = {0};
    bool ok = file_read(AT_FDCWD, path, &token, err);
    target->token = buffer_text(&token);
    free(path);
    return ok;
}

/* A folder's own certificate is made out to "localhost", whatever address its server is bound to.
 */
static void call_it_localhost(struct target *target)
{
    const char *host = text_after(target->url, "https://");
    const char *port = host ? strrchr(host, ':') : NULL;
    if (!port)
        return;
    size_t bracket = host[0] == '[';
    target->address = memory_copy(host + bracket, (size_t)(port - host) - 2 * bracket);
    char *url = text_format("https://localhost%s", port);
    free(target->url);
    target->url = url;
}

static bool use_folder(struct target *target, const char *folder, struct error *err)
{
    bool has_url = target->url != NULL;
    if ((!has_url && !read_url(target, folder, err)) ||
        (!target->token && !read_token(target, folder, err)))
        return false;

    char *certificate = text_format("%s/server.crt", folder);
    if (target->ca_cert || access(certificate, R_OK) != 0) {
        free(certificate);
        return true;
    }
    target->ca_cert = certificate;
    if (!has_url)
        call_it_localhost(target);
    return true;
}

static void trim_end(char *text, const char *characters)
{
    for (size_t length = strlen(text); length > 0 && strchr(characters, text[length - 1]);)
        text[--length] = '\0';
}

static bool check(struct target *target, struct error *err)
{
    if (!target->url || !target->token) {
        error_set(err, SQLSTATE_USAGE, "no %s was named", target->url ? "token" : "server");
        return error_hint(err, "Use --data DIR, or --url and --token, or set BROOD_URL and "
                               "BROOD_TOKEN.");
    }
    if (!text_after(target->url, "http://") && !text_after(target->url, "https://"))
        return error_set(err, SQLSTATE_USAGE,
                         "the server's URL must start with http:// or https://");
    trim_end(target->url, "/");
    trim_end(target->token, " \r\n");
    for (const char *byte = target->token; *byte; byte++) {
        if (!isgraph((unsigned char)*byte))
            return error_set(err, SQLSTATE_INVALID_PASSWORD,
                             "the token holds a character that no token has");
    }
    return true;
}

bool target_find(struct target *target, const struct target_flags *flags, struct error *err)
{
    const char *url = flags->data ? flags->url : flag_or_variable(flags->url, "BROOD_URL");
    const char *folder = url ? flags->data : flag_or_variable(flags->data, "BROOD_DATA");
    *target = (struct target){
        .url = text_copy(url),
        .token = text_copy(flag_or_variable(flags->token, "BROOD_TOKEN")),
        .ca_cert = text_copy(flag_or_variable(flags->ca_cert, "BROOD_CA_CERT")),
        .is_own = flags->is_own,
    };
    return (!folder || use_folder(target, folder, err)) && check(target, err);
}

void target_free(struct target *target)
{
    free(target->url);
    free(target->token);
    free(target->ca_cert);
    free(target->address);
}
