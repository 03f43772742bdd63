/* config/config.h - the server's options. One table serves flags, BROOD_* variables and the file,
 * which win over each other in that order. */
#ifndef BROOD_CONFIG_CONFIG_H
#define BROOD_CONFIG_CONFIG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

struct error;

/* Text is NULL where it has no default and was not given. See the table for meanings. */
struct config {
    char *config;
    char *data;
    char *pg;
    char *http;
    char *tls_cert;
    char *tls_key;
    char *cors_origins;
    bool no_sandbox;

    char *catalog;
    char *store;
    char *peer;
    char *node_name;
    int64_t node_timeout;
    int64_t store_cache;
    int64_t store_timeout;
    int64_t store_grace;
    char *s3_endpoint;
    char *s3_region;
    char *s3_access_key_id;
    char *s3_secret_access_key;
    char *s3_ca;

    bool open_signup;
    int64_t login_ttl;
    int64_t audit_retention;

    int64_t cooldown;
    int64_t lease_timeout;
    int64_t login_timeout;
    int64_t http_idle_timeout;
    int64_t drain_timeout;
    int64_t gc_interval;
    int64_t export_ttl;

    int64_t cores;
    int64_t memory;
    int64_t spill;
    double share_pulse;
    double share_standard;
    double share_jumbo;
    double share_mega;
    double share_giga;
    char *cgroup;
    int64_t max_running;
    int64_t queue_timeout;
    int64_t max_ducklings;

    int64_t history_retention;
    int64_t history_rows;
    int64_t usage_retention;
    double price_cpu_hour;
    double price_gb_month;

    char *sync_allow;
    char *sync_ca;
    int64_t sync_workers;
    int64_t sync_timeout;

    int64_t cache_size;
    int64_t max_connections;
    int64_t max_http_connections;
    int64_t max_message;
    int64_t max_sql;
    int64_t max_json;
    int64_t max_upload;
    int64_t storage_quota;
    int64_t max_exports;
};

/* `arguments` holds flags only, and ends with NULL. Call config_free() even after a failure. */
MUST_USE bool config_load(struct config *config, char *const *arguments, struct error *err);
void config_free(struct config *config);

struct config_help {
    char flag[48];          /* without its dashes */
    const char *value_name; /* NULL for an option that takes no value */
    char text[200];
};

/* Describes every option. Not for use from threads. */
const struct config_help *config_help(size_t *count);

#endif
