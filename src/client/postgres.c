#include "client/postgres.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"

bool postgres_split(const char *text, struct postgres_address *address, struct error *err)
{
    CURLU *url = curl_url();
    char *host = NULL;
    char *port = NULL;
    bool ok = curl_url_set(url, CURLUPART_URL, text, CURLU_DEFAULT_SCHEME) == CURLUE_OK &&
              curl_url_get(url, CURLUPART_HOST, &host, 0) == CURLUE_OK &&
              curl_url_get(url, CURLUPART_PORT, &port, CURLU_DEFAULT_PORT) == CURLUE_OK;
    if (ok) {
        const char *name = host + (host[0] == '[');
        text_write(address->host, sizeof address->host, "%.*s", (int)strcspn(name, "]"), name);
        text_write(address->port, sizeof address->port, "%s", port);
    }
    curl_free(host);
    curl_free(port);
    curl_url_cleanup(url);
    return ok || error_set(err, SQLSTATE_USAGE, "\"%s\" is not HOST:PORT", text);
}

static bool is_everywhere(const char *host)
{
    return text_equal(host, "0.0.0.0") || text_equal(host, "::");
}

/* The server knows only what it is bound to. So its name is the one that reached its HTTP port,
 * and its own word counts only for a Postgres port that is bound elsewhere. */
bool postgres_find(struct client *client, const char *given, struct postgres_address *address,
                   struct error *err)
{
    const struct target *target = client_target(client);
    *address = (struct postgres_address){.needs_tls = text_after(target->url, "https://")};
    if (given)
        return postgres_split(given, address, err);

    struct postgres_address pg, http;
    json_auto_t *endpoints = client_call(client, "GET", "/v1/endpoints", NULL, err);
    if (!endpoints || !postgres_split(target->url, address, err) ||
        !postgres_split(field_text_or(endpoints, "pg", ""), &pg, err) ||
        !postgres_split(field_text_or(endpoints, "http", ""), &http, err))
        return false;

    memcpy(address->port, pg.port, sizeof pg.port);
    if (!is_everywhere(pg.host) && !text_equal(pg.host, http.host))
        text_write(address->ip, sizeof address->ip, "%s", pg.host);
    else if (target->address)
        text_write(address->ip, sizeof address->ip, "%s", target->address);
    return true;
}

/* libpq before 16 has no notion of the system's certificates. */
static const char *trusted_certificates(const struct target *target)
{
    return target->ca_cert ? target->ca_cert : "/etc/ssl/certs/ca-certificates.crt";
}

/* libpq keeps a refused login's SQLSTATE to itself, and wraps the server's words in its own. */
static void explain_login(const PGconn *connection, struct error *err)
{
    static const char severity[] = "FATAL:  ";
    const char *message = PQerrorMessage(connection);
    const char *refusal = strstr(message, severity);
    if (refusal) {
        refusal += strlen(severity);
        error_set(err, SQLSTATE_WRONG_STATE, "%.*s", (int)strcspn(refusal, "\n"), refusal);
        return;
    }
    postgres_explain(connection, NULL, err);
    error_hint(err, "If the Postgres port is published at another address, name it with --pg.");
}

PGconn *postgres_dial(const char *const settings[][2], size_t count)
{
    const char **keys = memory_new(count + 1, sizeof *keys);
    const char **values = memory_new(count + 1, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        keys[i] = settings[i][0];
        values[i] = settings[i][1];
    }
    PGconn *connection = PQconnectdbParams(keys, values, false);
    free(values);
    free(keys);
    return connection;
}

PGconn *postgres_connect(struct client *client, const struct postgres_address *address,
                         const char *database, const char *options, struct error *err)
{
    /* These would send the token to the server that psql is set up for. */
    unsetenv("PGHOSTADDR");
    unsetenv("PGSERVICE");

    const struct target *target = client_target(client);
    const char *const settings[][2] = {
        {"host", address->host},
        {"hostaddr", address->ip},
        {"port", address->port},
        {"user", "brood"},
        {"password", target->token},
        {"dbname", database ? database : "md:"},
        {"options", options},
        {"sslmode", address->needs_tls ? "verify-full" : "prefer"},
        {"sslrootcert", address->needs_tls ? trusted_certificates(target) : ""},
        {"gssencmode", "disable"},
        {"connect_timeout", "10"},
        {"client_encoding", "UTF8"},
        {"application_name", "brood sql"},
    };
    PGconn *connection = postgres_dial(settings, COUNT_OF(settings));
    if (PQstatus(connection) == CONNECTION_OK)
        return connection;
    explain_login(connection, err);
    PQfinish(connection);
    return NULL;
}

bool postgres_explain(const PGconn *connection, const PGresult *result, struct error *err)
{
    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    if (!sqlstate) {
        const char *message = PQerrorMessage(connection);
        return error_set(err, SQLSTATE_CONNECTION_FAILURE, "%.*s", (int)strcspn(message, "\n"),
                         message);
    }
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    const char *position = PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION);
    error_set(err, sqlstate, "%s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
    err->position = position ? (uint32_t)strtoul(position, NULL, 10) : 0;
    return error_hint(err, "%s", hint ? hint : "");
}
