#include "config/config.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

enum option_type {
    OPTION_TEXT,
    OPTION_FLAG,
    OPTION_COUNT,
    OPTION_DURATION,
    OPTION_SIZE,
    OPTION_NUMBER,
};

struct option {
    const char *name;
    size_t offset;
    enum option_type type;
    const char *value_name;
    const char *preset;
    const char *help;
};

#define TEXT(field, value_name) #field, offsetof(struct config, field), OPTION_TEXT, value_name
#define FLAG(field)             #field, offsetof(struct config, field), OPTION_FLAG, ""
#define COUNT(field)            #field, offsetof(struct config, field), OPTION_COUNT, "N"
#define DURATION(field)         #field, offsetof(struct config, field), OPTION_DURATION, "TIME"
#define SIZE(field)             #field, offsetof(struct config, field), OPTION_SIZE, "SIZE"
#define NUMBER(field)           #field, offsetof(struct config, field), OPTION_NUMBER, "X"

static const struct option options[] = {
    {TEXT(data, "DIR"), NULL, "the folder that holds everything; created if missing"},
    {TEXT(config, "FILE"), NULL, "a file of `option = value` lines"},
    {TEXT(pg, "HOST:PORT"), "127.0.0.1:5433", "where Postgres clients connect; port 0 picks one"},
    {TEXT(http, "HOST:PORT"), "127.0.0.1:8433", "where HTTP clients connect"},
    {TEXT(tls_cert, "FILE"), NULL, "a PEM certificate chain; self-signed if needed and missing"},
    {TEXT(tls_key, "FILE"), NULL, "its PEM private key"},
    {TEXT(cors_origins, "LIST"), NULL, "web origins whose pages may call the API, with commas"},
    {FLAG(no_sandbox), NULL, "run ducklings and sync workers without Landlock and seccomp"},

    {TEXT(catalog, "URL"), NULL, "postgres://...: be a node of the cluster that has this catalog"},
    {TEXT(store, "URL"), NULL, "s3://BUCKET[/PREFIX]: where that cluster keeps its segments"},
    {TEXT(peer, "HOST:PORT"), "127.0.0.1:0", "where the other nodes reach this one"},
    {TEXT(node_name, "NAME"), NULL, "what logs and lists call this node; the host's name if unset"},
    {DURATION(node_timeout), "5s", "how long a node's lease lasts unless it is renewed"},
    {SIZE(store_cache), "10GB", "the disk on which this node keeps copies from the store"},
    {DURATION(store_timeout), "30s", "how long a request to the store is tried"},
    {DURATION(store_grace), "0s", "how long the store keeps what is no longer needed"},
    {TEXT(s3_endpoint, "URL"), NULL, "the store's server; or AWS_ENDPOINT_URL, or else Amazon's"},
    {TEXT(s3_region, "NAME"), "us-east-1", "its region; or AWS_REGION"},
    {TEXT(s3_access_key_id, "ID"), NULL, "or AWS_ACCESS_KEY_ID"},
    {TEXT(s3_secret_access_key, "KEY"), NULL, "or AWS_SECRET_ACCESS_KEY"},
    {TEXT(s3_ca, "FILE"), "/etc/ssl/certs/ca-certificates.crt",
     "the authorities that vouch for it"},

    {FLAG(open_signup), NULL, "let anyone found an organization"},
    {DURATION(login_ttl), "12h", "how long the token from a password login lasts"},
    {DURATION(audit_retention), "90d", "how long the audit log keeps an entry"},

    {DURATION(cooldown), "60s", "how long an idle duckling keeps running"},
    {DURATION(lease_timeout), "30s", "how long a write waits for another duckling's writes"},
    {DURATION(login_timeout), "10s", "how long a client has to log in, or to send HTTP headers"},
    {DURATION(http_idle_timeout), "60s", "how long an HTTP client may keep the server waiting"},
    {DURATION(drain_timeout), "10s", "how long running statements may delay a shutdown"},
    {DURATION(gc_interval), "60s", "the least time between two garbage collections"},
    {DURATION(export_ttl), "1h", "how long the URL of an export lasts"},

    {COUNT(cores), "0", "for all ducklings; 0 for all that this process may use"},
    {SIZE(memory), "0", "for all ducklings; 0 for 80% of the machine's"},
    {SIZE(spill), "0", "disk of which ducklings may spill their share; 0 for what is free"},
    {NUMBER(share_pulse), "0.0625", "the part of those three that a pulse duckling may use"},
    {NUMBER(share_standard), "0.25", "the same for standard"},
    {NUMBER(share_jumbo), "0.5", "for jumbo"},
    {NUMBER(share_mega), "0.65", "for mega"},
    {NUMBER(share_giga), "0.8", "for giga"},
    {TEXT(cgroup, "DIR"), NULL, "a delegated cgroup v2 to keep ducklings in"},
    {COUNT(max_running), "0", "new statements running at once; 0 for twice the cores"},
    {DURATION(queue_timeout), "30s", "how long a statement waits for its turn"},
    {COUNT(max_ducklings), "2000", "ducklings at once; one account may have half"},

    {DURATION(history_retention), "30d", "how long the query history keeps a statement"},
    {COUNT(history_rows), "100000", "the most statements that it keeps of one account"},
    {DURATION(usage_retention), "400d", "how long usage by hour and day is kept"},
    {NUMBER(price_cpu_hour), "0", "what usage reports charge for an hour of one core"},
    {NUMBER(price_gb_month), "0", "and for a gigabyte stored for 30 days"},

    {TEXT(sync_allow, "LIST"),
     "pg.*.motherduck.com:5432,s3.amazonaws.com:443,s3.*.amazonaws.com:443",
     "hosts and networks that sync may reach"},
    {TEXT(sync_ca, "FILE"), "/etc/ssl/certs/ca-certificates.crt",
     "the authorities that sync trusts"},
    {COUNT(sync_workers), "8", "sync runs at once, half of them for one account; 0 for none"},
    {DURATION(sync_timeout), "6h", "how long a sync run may take"},

    {SIZE(cache_size), "256MB", "the memory of the result cache"},
    {COUNT(max_connections), "5000", "Postgres connections at once"},
    {COUNT(max_http_connections), "5000", "HTTP connections at once"},
    {SIZE(max_message), "256MB", "one protocol message"},
    {SIZE(max_sql), "16MB", "one SQL text"},
    {SIZE(max_json), "16MB", "one JSON request body"},
    {SIZE(max_upload), "64GB", "one uploaded file"},
    {SIZE(storage_quota), "0", "what one account may store, history included; 0 for no limit"},
    {SIZE(max_exports), "64GB", "the exports that one account has at a time"},
};

static void *field_of(struct config *config, const struct option *option)
{
    return (char *)config + option->offset;
}

static void swap_character(char *text, char from, char to)
{
    while ((text = strchr(text, from)))
        *text = to;
}

/* `name` may have hyphens for underscores, and ends at a NUL or "=". */
static const struct option *find_option(const char *name, struct error *err)
{
    int length = (int)strcspn(name, "=");
    char key[64];
    text_write(key, sizeof key, "%.*s", length, name);
    swap_character(key, '-', '_');
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (text_equal(options[i].name, key))
            return &options[i];
    }
    error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "unknown option \"%.*s\"", length, name);
    error_hint(err, "`brood serve --help` lists the options.");
    return NULL;
}

static bool parse_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && !*end && *number >= 0 && *number < 1e15;
}

static bool parse_value(const struct option *option, const char *text, void *field)
{
    switch (option->type) {
    case OPTION_TEXT:
        free(*(char **)field);
        *(char **)field = text_copy(text);
        return true;
    case OPTION_FLAG:
        return text_to_bool(text, field);
    case OPTION_COUNT:
        return text_to_integer(text, field) && *(int64_t *)field >= 0;
    case OPTION_DURATION:
        return text_to_duration(text, SECOND, field);
    case OPTION_SIZE:
        return text_to_size(text, field);
    case OPTION_NUMBER:
        return parse_number(text, field);
    }
    return false;
}

static bool set(struct config *config, const struct option *option, const char *text,
                struct error *err)
{
    static const char *const examples[] = {
        [OPTION_FLAG] = "true or false",
        [OPTION_COUNT] = "a whole number",
        [OPTION_DURATION] = "a duration such as 500ms, 30s or 15m",
        [OPTION_SIZE] = "a size such as 64kB, 16MB or 2GB",
        [OPTION_NUMBER] = "a number such as 0.25",
    };
    return !text || parse_value(option, text, field_of(config, option)) ||
           error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "option \"%s\" must be %s, not \"%s\"",
                     option->name, examples[option->type], text);
}

static bool load_variables(struct config *config, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        char variable[64];
        text_write(variable, sizeof variable, "BROOD_%s", options[i].name);
        for (char *letter = variable; *letter; letter++)
            *letter = (char)toupper((unsigned char)*letter);
        if (!set(config, &options[i], getenv(variable), err))
            return false;
    }
    return true;
}

/* They count for less than any of Brood's own ways to set an option. */
static bool load_aws_variables(struct config *config, struct error *err)
{
    static const char *const names[][2] = {
        {"s3_endpoint", "AWS_ENDPOINT_URL"},
        {"s3_region", "AWS_REGION"},
        {"s3_access_key_id", "AWS_ACCESS_KEY_ID"},
        {"s3_secret_access_key", "AWS_SECRET_ACCESS_KEY"},
    };
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(names); i++)
        ok = set(config, find_option(names[i][0], err), getenv(names[i][1]), err);
    return ok;
}

static bool load_flags(struct config *config, char *const *arguments, struct error *err)
{
    for (; *arguments; arguments++) {
        const char *flag = text_after(*arguments, "--");
        const struct option *option = find_option(flag ? flag : *arguments, err);
        if (!option)
            return false;
        const char *value = strchr(*arguments, '=');
        if (value)
            value++;
        else
            value = option->type == OPTION_FLAG ? "true" : *++arguments;
        if (!value)
            return error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "option \"%s\" needs a value",
                             option->name);
        if (!set(config, option, value, err))
            return false;
    }
    return true;
}

struct file_load {
    struct config *config;
    struct error *err;
    bool failed;
};

static int load_line(void *context, const char *section UNUSED, const char *name, const char *value)
{
    struct file_load *load = context;
    if (!load->failed) {
        const struct option *option = find_option(name, load->err);
        load->failed = !option || !set(load->config, option, value, load->err);
    }
    return !load->failed;
}

static bool load_file(struct config *config, struct error *err)
{
    char *path = text_copy(config->config);
    struct file_load load = {.config = config, .err = err};
    int line = ini_parse(path, load_line, &load);
    if (line < 0)
        error_set_errno(err, errno, "could not read file \"%s\"", path);
    else if (line > 0)
        error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "%s, line %d: %s", path, line,
                  load.failed ? err->message : "expected `option = value`");
    free(path);
    return line == 0;
}

static bool load_overrides(struct config *config, char *const *arguments, struct error *err)
{
    return load_variables(config, err) && load_flags(config, arguments, err);
}

bool config_load(struct config *config, char *const *arguments, struct error *err)
{
    *config = (struct config){0};
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (!set(config, &options[i], options[i].preset, err))
            return false;
    }
    /* The overrides name the file, and then win over it. */
    if (!load_aws_variables(config, err) || !load_overrides(config, arguments, err))
        return false;
    if (config->config && !(load_file(config, err) && load_overrides(config, arguments, err)))
        return false;

    if (!config->data)
        return error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "no data folder: pass --data DIR");
    if (!config->catalog != !config->store)
        return error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "--catalog and --store go together");
    if (!config->tls_cert != !config->tls_key)
        return error_set(err, SQLSTATE_CONFIG_FILE_ERROR, "--tls-cert and --tls-key go together");
    return true;
}

void config_free(struct config *config)
{
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        if (options[i].type == OPTION_TEXT)
            free(*(char **)field_of(config, &options[i]));
    }
}

const struct config_help *config_help(size_t *count)
{
    static struct config_help descriptions[COUNT_OF(options)];
    for (size_t i = 0; i < COUNT_OF(options); i++) {
        const struct option *option = &options[i];
        struct config_help *help = &descriptions[i];
        text_write(help->flag, sizeof help->flag, "%s", option->name);
        swap_character(help->flag, '_', '-');
        help->value_name = option->type == OPTION_FLAG ? NULL : option->value_name;
        text_write(help->text, sizeof help->text, option->preset ? "%s (%s)" : "%s", option->help,
                   option->preset);
    }
    *count = COUNT_OF(options);
    return descriptions;
}
