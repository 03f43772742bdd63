/* shim/paths.c - finds the folder that serves a path. Names are compared as they are written, so
 * each file has exactly one path. */
#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "shim/internal.h"
#include "store/objects.h"

static const struct folder *const folders[] = {&lent_folder, &volume_folder, &spill_folder,
                                               &upload_folder};

int fail_with_error(const struct error *err)
{
    static const struct {
        const char *sqlstate;
        int errnum;
    } expected[] = {
        {SQLSTATE_READ_ONLY, EROFS},
        {SQLSTATE_DISK_FULL, ENOSPC},
        {SQLSTATE_UNDEFINED_FILE, ENOENT},
        {SQLSTATE_UNDEFINED_OBJECT, ENOENT},
        {SQLSTATE_INSUFFICIENT_PRIVILEGE, EACCES},
    };
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        if (error_is(err, expected[i].sqlstate))
            return fail_with(expected[i].errnum);
    }
    log_error("file access failed", err, "{}");
    if (error_is(err, SQLSTATE_FEATURE_NOT_SUPPORTED))
        return fail_with(EMEDIUMTYPE);
    if (error_is(err, SQLSTATE_CONNECTION_FAILURE) || text_after(err->message, STORE_FAILURE))
        return fail_with(EREMOTEIO);
    return fail_with(error_is(err, SQLSTATE_DATA_CORRUPTED) ? EUCLEAN : EIO);
}

int describe_file(off_t size, struct stat *status)
{
    if (size < 0)
        return -1;
    *status = (struct stat){.st_mode = S_IFREG | 0600, .st_nlink = 1, .st_size = size};
    return 0;
}

/* Whether `path` is the folder `prefix`, with or without its last slash. */
static bool is_folder(const char *path, const char *prefix)
{
    const char *rest = text_after(prefix, path);
    return rest && (text_equal(rest, "") || text_equal(rest, "/"));
}

bool path_is_virtual(const char *path)
{
    return path && (text_after(path, SHIM_ROOT) || is_folder(path, SHIM_ROOT));
}

static const struct folder *find_folder(const char *path, const char **name)
{
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        *name = text_after(path, folders[i]->prefix);
        if (*name)
            return folders[i];
    }
    return NULL;
}

int path_open(const char *path, int flags)
{
    const char *name;
    const struct folder *folder = find_folder(path, &name);
    return folder ? folder->open(name, flags) : fail_with(EACCES);
}

int path_stat(const char *path, struct stat *status)
{
    bool names_folder = is_folder(path, SHIM_ROOT);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        names_folder |= folders[i] != &lent_folder && is_folder(path, folders[i]->prefix);
    if (names_folder) {
        *status = (struct stat){.st_mode = S_IFDIR | 0300, .st_nlink = 2};
        return 0;
    }
    const char *name;
    const struct folder *folder = find_folder(path, &name);
    return folder ? folder->stat(name, status) : fail_with(ENOENT);
}

int path_remove(const char *path)
{
    const char *name;
    const struct folder *folder = find_folder(path, &name);
    return folder && folder->remove ? folder->remove(name) : fail_with(EACCES);
}

int path_rename(const char *from, const char *to)
{
    const char *from_name;
    const char *to_name;
    const struct folder *folder = find_folder(from, &from_name);
    if (!folder || !folder->rename || find_folder(to, &to_name) != folder)
        return fail_with(EACCES);
    return folder->rename(from_name, to_name);
}

/* There are no links, so a plain path is its own resolution, whether or not it exists. Given a
 * failure, DuckDB takes "." and ".." out of any other by itself. */
char *path_resolve(const char *path, char *resolved)
{
    size_t length = strlen(path);
    if (length >= PATH_MAX || strstr(path, "/.") || strstr(path, "//") || path[length - 1] == '/') {
        errno = ENOENT;
        return NULL;
    }
    return memcpy(resolved, path, length + 1);
}
