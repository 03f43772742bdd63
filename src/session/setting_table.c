#include "session/setting_table.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/engine.h"
#include "session/time_zone.h"

#define ISOLATION_LEVELS "serializable,repeatable read,read committed,read uncommitted,"

/* With SQL_ASCII, PostgreSQL too converts nothing and checks that what it gets is UTF-8. */
static const char *spell_encoding(const char *value)
{
    static const char *const names[] = {"utf8", "utf-8", "utf_8", "'utf-8'", "unicode"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcasecmp(value, names[i]) == 0)
            return "UTF8";
    }
    return strcasecmp(value, "sql_ascii") == 0 ? "SQL_ASCII" : NULL;
}

static const char *spell_date_style(const char *value)
{
    const char *spelled = "ISO, MDY";
    while (*(value += strspn(value, ", "))) {
        size_t length = strcspn(value, ", ");
        if (length == 3 && strncasecmp(value, "DMY", 3) == 0)
            spelled = "ISO, DMY";
        else if (length == 3 && strncasecmp(value, "YMD", 3) == 0)
            spelled = "ISO, YMD";
        else if (length != 3 ||
                 (strncasecmp(value, "ISO", 3) != 0 && strncasecmp(value, "MDY", 3) != 0))
            return NULL;
        value += length;
    }
    return spelled;
}

/* One row of each category. */
/* clang-format off */
#define ROW(name, boot, type, flags, category, ...) \
    {name, boot, SETTING_##type, flags, category, .description = __VA_ARGS__}
/* clang-format on */
#define CLIENT(name, boot, type, flags, ...)                                                       \
    ROW(name, boot, type, flags, "Client Connection Defaults", __VA_ARGS__)
#define PRESET(name, boot, type, flags, text)                                                      \
    ROW(name, boot, type, SETTING_FIXED | (flags), "Preset Options", text)
#define BROOD(name, boot, type, flags, ...) ROW(name, boot, type, flags, "Brood", __VA_ARGS__)
#define DUCKDB(name, text)                  ROW(name, NULL, TEXT, SETTING_ENGINE, "DuckDB", text)
#define INERT(name, boot, type)                                                                    \
    ROW(name, boot, type, 0, "Compatibility", "Accepted, and has no effect.")

const struct setting setting_table[] = {
    CLIENT("application_name", "", TEXT, SETTING_REPORTED, "The name of the client's program."),
    CLIENT("bytea_output", "hex", CHOICE, 0, "The text format of bytea.", "hex,"),
    CLIENT("client_encoding", "UTF8", TEXT, SETTING_REPORTED, "The client's character set.",
           .spell = spell_encoding),
    CLIENT("client_min_messages", "notice", CHOICE, 0, "The least level of message that is sent.",
           "debug5,debug4,debug3,debug2,debug1,debug,log,info,notice,warning,error,"),
    CLIENT("DateStyle", "ISO, MDY", TEXT, SETTING_REPORTED, "The text format of dates.",
           .spell = spell_date_style),
    CLIENT("default_transaction_deferrable", "off", BOOL, 0,
           "Whether transactions start deferrable."),
    CLIENT("default_transaction_isolation", "read committed", CHOICE, 0,
           "The least isolation of a new transaction.", ISOLATION_LEVELS),
    CLIENT("default_transaction_read_only", "off", BOOL, SETTING_REPORTED,
           "Whether transactions start read-only."),
    CLIENT("idle_in_transaction_session_timeout", "10min", DURATION, 0,
           "Ends a session that idles this long in a transaction, or reads no rows."),
    CLIENT("idle_session_timeout", "0", DURATION, 0,
           "Ends a session that idles this long outside a transaction."),
    CLIENT("IntervalStyle", "postgres", CHOICE, SETTING_REPORTED, "The text format of intervals.",
           "postgres,"),
    CLIENT("search_path", "main", TEXT, 0, "The schemas in which names are looked up."),
    CLIENT("statement_timeout", "0", DURATION, 0, "Cancels a statement that runs this long."),
    CLIENT("TimeZone", "UTC", TEXT, SETTING_REPORTED | SETTING_ENGINE,
           "The time zone of timestamps."),
    CLIENT("transaction_deferrable", "off", BOOL, SETTING_TRANSACTION,
           "Whether this transaction is deferrable."),
    CLIENT("transaction_isolation", "read committed", CHOICE, SETTING_TRANSACTION,
           "The least isolation of this transaction.", ISOLATION_LEVELS),
    CLIENT("transaction_read_only", "off", BOOL, SETTING_TRANSACTION,
           "Whether this transaction is read-only."),

    PRESET("block_size", "8192", INTEGER, 0, "The unit in which the catalog counts pages."),
    PRESET("in_hot_standby", "off", BOOL, SETTING_REPORTED,
           "Whether this is a read-scaling replica."),
    PRESET("integer_datetimes", "on", BOOL, SETTING_REPORTED, "Whether binary times are integers."),
    PRESET("is_superuser", "off", BOOL, SETTING_REPORTED, "Whether the user is a superuser."),
    PRESET("lc_collate", "C", TEXT, 0, "The order of text."),
    PRESET("lc_ctype", "C.UTF-8", TEXT, 0, "The classes of characters."),
    PRESET("max_function_args", "100", INTEGER, 0, "The most arguments that the catalog lists."),
    PRESET("max_identifier_length", "255", INTEGER, 0, "The longest name, in bytes."),
    PRESET("max_index_keys", "32", INTEGER, 0, "The most index columns that the catalog lists."),
    PRESET("role", "none", TEXT, 0, "The role in effect."),
    PRESET("server_encoding", "UTF8", TEXT, SETTING_REPORTED, "The server's character set."),
    PRESET("server_version", "15.0", TEXT, SETTING_REPORTED,
           "The PostgreSQL version that is provided."),
    PRESET("server_version_num", "150000", INTEGER, 0, "The same, as a number."),
    PRESET("session_authorization", "", TEXT, SETTING_REPORTED, "The account."),
    PRESET("standard_conforming_strings", "on", BOOL, SETTING_REPORTED,
           "Whether a backslash in a plain string is itself."),

    BROOD("attach_mode", "workspace", CHOICE, SETTING_AT_START, "Which databases the session has.",
          "workspace,single,"),
    BROOD("dbinstance_inactivity_ttl", "15m", TEXT, SETTING_AT_START,
          "How long a replica outlasts its last connection."),
    BROOD("max_staleness", "1s", DURATION, 0,
          "The most that a replica or an automatic share may lag."),
    BROOD("result_cache", "on", BOOL, 0, "Whether results may come from the cache."),
    BROOD("saas_mode", "off", BOOL, SETTING_AT_START, "Whether files are out of reach."),
    BROOD("session_hint", "", TEXT, SETTING_AT_START, "Equal values reach the same replica."),
    BROOD("session_name", "", TEXT, SETTING_AT_START, "The same as session_hint."),

    DUCKDB("Calendar", "The calendar of timestamps with a time zone."),
    DUCKDB("default_collation", "The collation of text that has none."),
    DUCKDB("default_null_order", "Where NULLs sort."),
    DUCKDB("default_order", "The direction of ORDER BY."),
    DUCKDB("error_on_division_by_zero", "Whether division by zero is an error."),
    DUCKDB("explain_output", "Which plans EXPLAIN shows."),
    DUCKDB("ieee_floating_point_ops", "Whether floating-point operations may yield NaN."),
    DUCKDB("integer_division", "Whether / on integers yields an integer."),
    DUCKDB("lambda_syntax", "Which spellings of a lambda are accepted."),
    DUCKDB("old_implicit_casting", "Whether any value casts to text unasked."),
    DUCKDB("order_by_non_integer_literal", "Whether ORDER BY takes any constant."),
    DUCKDB("pivot_limit", "The most columns that a PIVOT may make."),
    DUCKDB("prefer_range_joins", "Whether range joins are preferred."),
    DUCKDB("preserve_identifier_case", "Whether bare names keep their letter case."),
    DUCKDB("preserve_insertion_order", "Whether rows keep their order without ORDER BY."),
    DUCKDB("regex_match_operator_semantics", "Whether ~ matches part of a text or all of it."),
    DUCKDB("scalar_subquery_error_on_multiple_rows",
           "Whether a scalar subquery may yield several rows."),

    INERT("check_function_bodies", "on", BOOL),
    INERT("default_table_access_method", "heap", TEXT),
    INERT("default_tablespace", "", TEXT),
    INERT("default_with_oids", "off", BOOL),
    INERT("enable_seqscan", "on", BOOL),
    INERT("escape_string_warning", "on", BOOL),
    INERT("extra_float_digits", "1", INTEGER),
    INERT("jit", "off", BOOL),
    INERT("lc_messages", "C", TEXT),
    INERT("lc_monetary", "C", TEXT),
    INERT("lc_numeric", "C", TEXT),
    INERT("lc_time", "C", TEXT),
    INERT("lock_timeout", "0", DURATION),
    INERT("maintenance_work_mem", "64MB", TEXT),
    INERT("max_parallel_workers_per_gather", "2", INTEGER),
    INERT("plan_cache_mode", "auto", TEXT),
    INERT("row_security", "on", BOOL),
    INERT("synchronize_seqscans", "on", BOOL),
    INERT("synchronous_commit", "on", TEXT),
    INERT("work_mem", "4MB", TEXT),
    INERT("xmloption", "content", TEXT),
};

const size_t setting_table_size = COUNT_OF(setting_table);

const struct setting *setting_find(const char *name)
{
    if (strcasecmp(name, "schema") == 0)
        name = "search_path"; /* DuckDB's other name for it */
    for (size_t i = 0; i < setting_table_size; i++) {
        if (strcasecmp(name, setting_table[i].name) == 0)
            return &setting_table[i];
    }
    return NULL;
}

/* In the largest unit that holds it exactly. */
static char *spell_duration(const char *value)
{
    static const struct {
        int64_t size;
        const char *name;
    } units[] = {{DAY, "d"}, {HOUR, "h"}, {MINUTE, "min"}, {SECOND, "s"}, {MILLISECOND, "ms"}};
    int64_t duration;
    if (!text_to_duration(value, MILLISECOND, &duration) || duration > INT32_MAX * MILLISECOND)
        return NULL;
    if (duration == 0)
        return text_copy("0");
    duration = MAX(duration, MILLISECOND);
    size_t i = 0;
    while (i + 1 < COUNT_OF(units) && duration % units[i].size != 0)
        i++;
    return text_format("%" PRId64 "%s", duration / units[i].size, units[i].name);
}

static char *spell_choice(const char *choices, const char *value)
{
    for (size_t length; *choices; choices += length + 1) {
        length = strcspn(choices, ",");
        if (length == strlen(value) && strncasecmp(choices, value, length) == 0)
            return memory_copy(choices, length);
    }
    return NULL;
}

static char *spell(const struct setting *setting, const char *value)
{
    bool flag;
    int64_t number;
    switch (setting->type) {
    case SETTING_BOOL:
        return text_to_bool(value, &flag) ? text_copy(flag ? "on" : "off") : NULL;
    case SETTING_INTEGER:
        return text_to_integer(value, &number) ? text_format("%" PRId64, number) : NULL;
    case SETTING_DURATION:
        return spell_duration(value);
    case SETTING_CHOICE:
        return spell_choice(setting->choices, value);
    case SETTING_TEXT:
        break;
    }
    if (setting->flags & SETTING_ENGINE) {
        struct error unused;
        char *offset = text_equal(setting->name, "TimeZone") ? time_zone_spell_offset(value) : NULL;
        return offset ? offset : engine_try_option(setting->name, value, &unused);
    }
    return text_copy(setting->spell ? setting->spell(value) : value);
}

char *setting_spell(const struct setting *setting, const char *value, struct error *err)
{
    char *spelled = spell(setting, value);
    if (spelled)
        return spelled;
    error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "invalid value for parameter \"%s\": \"%s\"",
              setting->name, value);
    if (setting->choices)
        error_hint(err, "Available values: %.*s.", (int)strlen(setting->choices) - 1,
                   setting->choices);
    else if (setting->spell)
        error_hint(err, "Only %s is supported.", setting->boot);
    return NULL;
}
