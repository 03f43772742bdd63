/* A new token for whoever can open the catalog, whether or not a server is running on it. */
#include <errno.h>
#include <fcntl.h>
#include <sodium.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "warehouse/audit.h"
#include "warehouse/organizations.h"
#include "warehouse/tokens.h"

#define CATALOG_TIMEOUT (5 * SECOND)

static void record(struct catalog_pool *catalogs, const json_t *account, const json_t *minted)
{
    struct principal who = {0};
    principal_name(&who, account);
    struct audit *audit = audit_new(catalogs);
    audit_record(audit, &(struct audit_event){&who, "recover_token", .result = minted});
    audit_free(audit);
}

static json_t *mint(struct catalog_pool *catalogs, int folder_fd, const char *organization,
                    const char *username, struct error *err)
{
    json_t *minted = NULL;
    struct catalog *catalog = catalog_borrow(catalogs);
    catalog_begin(catalog);
    const json_t *account = accounts_named(
        catalog, field_text(organizations_named(catalog, organization), "id"), username);
    bool ok = catalog_ok(catalog, err) &&
              (account || error_set(err, SQLSTATE_UNDEFINED_OBJECT,
                                    "user \"%s\" does not exist in organization \"%s\"", username,
                                    organization)) &&
              tokens_check_standing(account, NULL, err);
    if (ok) {
        struct new_token token = {field_id(account, "id"), .name = "recovered"};
        minted = tokens_insert(catalog, &token);
        ok = catalog_commit(catalog, err);
    }
    if (ok)
        record(catalogs, account, minted);
    ok = ok && (folder_fd < 0 || role_of(account) != ROLE_OPERATOR ||
                save_admin_token(folder_fd, minted, err));
    catalog_return(catalog);
    if (ok)
        return minted;
    json_decref(minted);
    return NULL;
}

static struct catalog_pool *open_in_folder(const char *data, int *folder_fd, struct error *err)
{
    struct catalog_pool *catalogs = NULL;
    char *path = text_format("%s/" CATALOG_FILE, data);
    *folder_fd = open(data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*folder_fd < 0 || access(path, W_OK) != 0)
        error_set_errno(err, errno, "could not open the catalog in data folder \"%s\"", data);
    else
        catalogs = catalog_pool_open(path, err);
    free(path);
    return catalogs;
}

json_t *warehouse_recover_token(const char *data, const char *url, const char *organization,
                                const char *username, struct error *err)
{
    if (sodium_init() < 0) {
        error_set(err, SQLSTATE_SYSTEM_ERROR, "could not initialize libsodium");
        return NULL;
    }
    int folder_fd = -1;
    struct catalog_pool *catalogs = data ? open_in_folder(data, &folder_fd, err)
                                         : catalog_pool_connect(url, CATALOG_TIMEOUT, err);
    json_t *minted = catalogs ? mint(catalogs, folder_fd, organization, username, err) : NULL;
    catalog_pool_close(catalogs);
    file_close(&folder_fd);
    return minted;
}
