/* Sealed text is "1:", for the format, and then the hex of a nonce and of XChaCha20-Poly1305. */
#include "warehouse/vault.h"

#include <sodium.h>

#include "backup/folder.h"
#include "base/buffer.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "depot/depot.h"

#define FORMAT      "1:"
#define NONCE_BYTES crypto_aead_xchacha20poly1305_ietf_NPUBBYTES
#define EXTRA_BYTES (NONCE_BYTES + crypto_aead_xchacha20poly1305_ietf_ABYTES)

struct vault {
    unsigned char key[crypto_aead_xchacha20poly1305_ietf_KEYBYTES];
};

/* Replaces the new key in `file` with the one that there is already, if any. */
static bool settle_key(struct buffer *file, int folder_fd, struct depot *depot, struct error *err)
{
    if (depot)
        return depot_agree(depot, KEY_FILE, file, err);
    if (!folder_has(folder_fd, KEY_FILE))
        return file_replace(folder_fd, KEY_FILE, file->data, file->length, err);
    file->length = 0;
    return file_read(folder_fd, KEY_FILE, file, err);
}

static bool load_key(struct vault *vault, int folder_fd, struct depot *depot, struct error *err)
{
    struct buffer file = {0};
    crypto_aead_xchacha20poly1305_ietf_keygen(vault->key);
    buffer_add(&file, vault->key, sizeof vault->key);
    bool ok = settle_key(&file, folder_fd, depot, err) &&
              (file.length == sizeof vault->key ||
               error_set(err, SQLSTATE_DATA_CORRUPTED, "file \"" KEY_FILE "\" is damaged"));
    if (ok)
        memcpy(vault->key, file.data, sizeof vault->key);
    buffer_free(&file);
    return ok;
}

struct vault *vault_open(int folder_fd, struct depot *depot, struct error *err)
{
    struct vault *vault = memory_new(1, sizeof *vault);
    if (load_key(vault, folder_fd, depot, err))
        return vault;
    vault_close(vault);
    return NULL;
}

void vault_close(struct vault *vault)
{
    free(vault);
}

char *vault_seal(const struct vault *vault, const char *owner, const json_t *secrets)
{
    char *plain = json_dumps(secrets, JSON_COMPACT);
    size_t length = strlen(plain) + EXTRA_BYTES;
    unsigned char *box = memory_new(length, 1);
    randombytes_buf(box, NONCE_BYTES);
    crypto_aead_xchacha20poly1305_ietf_encrypt(box + NONCE_BYTES, NULL, (unsigned char *)plain,
                                               strlen(plain), (const unsigned char *)owner,
                                               strlen(owner), NULL, box, vault->key);
    struct buffer sealed = {0};
    buffer_add_text(&sealed, FORMAT);
    sodium_bin2hex(buffer_reserve(&sealed, 2 * length + 1), 2 * length + 1, box, length);
    free(box);
    free(plain);
    return sealed.data;
}

json_t *vault_unseal(const struct vault *vault, const char *owner, const char *sealed,
                     struct error *err)
{
    const char *hex = text_after(sealed, FORMAT);
    size_t length = strlen(sealed);
    unsigned char *box = memory_new(length + 1, 1);
    unsigned char *plain = memory_new(length + 1, 1);
    bool ok = hex && sodium_hex2bin(box, length, hex, strlen(hex), NULL, &length, NULL) == 0 &&
              length >= EXTRA_BYTES &&
              crypto_aead_xchacha20poly1305_ietf_decrypt(
                  plain, NULL, NULL, box + NONCE_BYTES, length - NONCE_BYTES,
                  (const unsigned char *)owner, strlen(owner), box, vault->key) == 0;
    json_t *secrets = ok ? json_loads((char *)plain, 0, NULL) : NULL;
    free(plain);
    free(box);
    if (!secrets)
        error_set(err, SQLSTATE_WRONG_STATE,
                  "the connection's credentials do not fit this server's " KEY_FILE
                  ", and must be given again");
    return secrets;
}
