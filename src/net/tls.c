#include "net/tls.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/id.h"
#include "base/text.h"

#define SELF_SIGNED_CERTIFICATE "server.crt"
#define SELF_SIGNED_KEY         "server.key"
#define SELF_SIGNED_DAYS        3650

static bool fail(const char *action, struct error *err)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "could not %s: %s", action,
                     reason ? reason : "unknown reason");
}

bool tls_identity_read(struct tls_identity *identity, int dir_fd, const char *certificates,
                       const char *key, struct error *err)
{
    return file_read(dir_fd, certificates, &identity->certificates, err) &&
           file_read(dir_fd, key, &identity->key, err);
}

void tls_identity_free(struct tls_identity *identity)
{
    buffer_free(&identity->certificates);
    buffer_free(&identity->key);
}

static bool sign(X509 *certificate, EVP_PKEY *key)
{
    char host[64] = "localhost";
    gethostname(host, sizeof host - 1);
    char names[160];
    text_write(names, sizeof names, "DNS:%s,DNS:localhost,IP:127.0.0.1,IP:::1", host);
    uint64_t serial;
    random_bytes(&serial, sizeof serial);

    X509_NAME *subject = X509_get_subject_name(certificate);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, NULL, NID_subject_alt_name, names);
    bool ok =
        extension && X509_set_version(certificate, X509_VERSION_3) &&
        ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial) &&
        X509_time_adj_ex(X509_getm_notBefore(certificate), -1, 0, NULL) &&
        X509_time_adj_ex(X509_getm_notAfter(certificate), SELF_SIGNED_DAYS, 0, NULL) &&
        X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC, (unsigned char *)host, -1, -1, 0) &&
        X509_set_issuer_name(certificate, subject) && X509_set_pubkey(certificate, key) &&
        X509_add_ext(certificate, extension, -1) && X509_sign(certificate, key, EVP_sha256());
    X509_EXTENSION_free(extension);
    return ok;
}

static bool save(BIO *pem, int dir_fd, const char *name, struct error *err)
{
    char *bytes = NULL;
    long length = BIO_get_mem_data(pem, &bytes);
    return file_replace(dir_fd, name, bytes, (size_t)length, err);
}

static bool make_self_signed(int dir_fd, struct error *err)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    BIO *key_pem = BIO_new(BIO_s_mem());
    BIO *certificate_pem = BIO_new(BIO_s_mem());
    bool ok = key && certificate && key_pem && certificate_pem && sign(certificate, key) &&
              PEM_write_bio_PrivateKey(key_pem, key, NULL, NULL, 0, NULL, NULL) &&
              PEM_write_bio_X509(certificate_pem, certificate);
    ok = ok ? save(key_pem, dir_fd, SELF_SIGNED_KEY, err) &&
                  save(certificate_pem, dir_fd, SELF_SIGNED_CERTIFICATE, err)
            : fail("make a certificate", err);
    BIO_free(certificate_pem);
    BIO_free(key_pem);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return ok;
}

bool tls_identity_self_signed(struct tls_identity *identity, int dir_fd, struct error *err)
{
    return (faccessat(dir_fd, SELF_SIGNED_CERTIFICATE, F_OK, 0) == 0 ||
            make_self_signed(dir_fd, err)) &&
           tls_identity_read(identity, dir_fd, SELF_SIGNED_CERTIFICATE, SELF_SIGNED_KEY, err);
}

/* A client that offers only other protocols has been sent here by mistake, or by an attacker. */
static int choose_protocol(SSL *ssl UNUSED, const unsigned char **chosen, unsigned char *length,
                           const unsigned char *offered, unsigned offered_length, void *data UNUSED)
{
    static const unsigned char postgres[] = "\012postgresql";
    int status = SSL_select_next_proto((unsigned char **)chosen, length, postgres,
                                       sizeof postgres - 1, offered, offered_length);
    return status == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static bool use_certificates(SSL_CTX *context, const struct buffer *pem)
{
    BIO *source = BIO_new_mem_buf(pem->data, (int)pem->length);
    X509 *leaf = PEM_read_bio_X509(source, NULL, NULL, NULL);
    bool ok = leaf && SSL_CTX_use_certificate(context, leaf);
    X509_free(leaf);
    for (X509 *issuer; ok && (issuer = PEM_read_bio_X509(source, NULL, NULL, NULL));) {
        ok = SSL_CTX_add1_chain_cert(context, issuer);
        X509_free(issuer);
    }
    BIO_free(source);
    return ok;
}

static bool use_key(SSL_CTX *context, const struct buffer *pem)
{
    BIO *source = BIO_new_mem_buf(pem->data, (int)pem->length);
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, "" /* never prompt */);
    bool ok = key && SSL_CTX_use_PrivateKey(context, key) && SSL_CTX_check_private_key(context);
    EVP_PKEY_free(key);
    BIO_free(source);
    return ok;
}

static void configure(SSL_CTX *context, int oldest_version)
{
    SSL_CTX_set_min_proto_version(context, oldest_version);
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
}

SSL_CTX *tls_context_new(const struct tls_identity *identity, struct error *err)
{
    SSL_CTX *context = SSL_CTX_new(TLS_server_method());
    bool ok = (context && use_certificates(context, &identity->certificates)) ||
              fail("load the TLS certificate", err);
    ok = ok && (use_key(context, &identity->key) || fail("load the TLS key", err));
    if (!ok) {
        SSL_CTX_free(context);
        return NULL;
    }
    configure(context, TLS1_2_VERSION);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    return context;
}

static int trust_any(X509_STORE_CTX *chain UNUSED, void *data UNUSED)
{
    return 1;
}

SSL_CTX *tls_context_for_peers(struct error *err)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    SSL_CTX *context = SSL_CTX_new(TLS_method());
    bool ok = key && certificate && context && sign(certificate, key) &&
              SSL_CTX_use_certificate(context, certificate) && SSL_CTX_use_PrivateKey(context, key);
    X509_free(certificate);
    EVP_PKEY_free(key);
    if (!ok) {
        fail("make a certificate", err);
        SSL_CTX_free(context);
        return NULL;
    }
    configure(context, TLS1_3_VERSION);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_cert_verify_callback(context, trust_any, NULL);
    return context;
}

struct tls_fingerprint tls_fingerprint(const X509 *certificate)
{
    struct tls_fingerprint fingerprint = {""};
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned length;
    if (X509_pubkey_digest(certificate, EVP_sha256(), digest, &length))
        OPENSSL_buf2hexstr_ex(fingerprint.text, sizeof fingerprint.text, NULL, digest, length, 0);
    return fingerprint;
}
