/* DuckDB's errors as PostgreSQL's. DuckDB gives a broad kind and a sentence; drivers act on
 * exact codes, so the sentence picks among the codes of each kind. */
#include <stdatomic.h>

#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/bans.h"
#include "engine/internal.h"

#define RAISED_PREFIX "[SQLSTATE "
#define DAMAGED       "Structure needs cleaning" /* EUCLEAN, which the shim gives for damage */
#define NEWER         "Wrong medium type" /* EMEDIUMTYPE, which it gives for a newer format */
#define REMOTE        "Remote I/O error"  /* EREMOTEIO, for a cluster's store */

#define ANY_KIND    DUCKDB_V2_ERROR_NONE
#define BINDER      DUCKDB_V2_ERROR_QUERY_BINDER
#define CATALOG     DUCKDB_V2_ERROR_DATABASE_CATALOG
#define CONSTRAINT  DUCKDB_V2_ERROR_DATABASE_CONSTRAINT
#define CONVERSION  DUCKDB_V2_ERROR_TYPE_CONVERSION
#define INPUT       DUCKDB_V2_ERROR_INPUT_INVALID
#define IO          DUCKDB_V2_ERROR_IO_GENERAL
#define TRANSACTION DUCKDB_V2_ERROR_DATABASE_TRANSACTION
#define FATAL       DUCKDB_V2_ERROR_RUNTIME_FATAL

/* The first rule that fits decides. A pattern matches from the start of the message, so that a
 * name or value quoted in it cannot pass for the cause; `*` stands for any text. */
static const struct rule {
    DUCKDB_V2_ERROR kind;
    const char *pattern;
    const char *sqlstate;
} rules[] = {
    {IO, "*No space left on device", SQLSTATE_DISK_FULL},
    {IO, "*Read-only file system", SQLSTATE_READ_ONLY},
    {IO, "*" DAMAGED, SQLSTATE_DATA_CORRUPTED},
    {IO, "*" NEWER, SQLSTATE_FEATURE_NOT_SUPPORTED},
    {IO, "No files found", SQLSTATE_UNDEFINED_FILE},
    {IO, "*No such file or directory", SQLSTATE_UNDEFINED_FILE},
    {IO, "Input is not a GZIP", SQLSTATE_INVALID_PARAMETER_VALUE},
    {IO, "*Permission denied", SQLSTATE_INSUFFICIENT_PRIVILEGE},
    {IO, "*Operation not permitted", SQLSTATE_INSUFFICIENT_PRIVILEGE},
    {IO, "*Corrupt database file", SQLSTATE_DATA_CORRUPTED},
    {ANY_KIND, "Corrupt database file", SQLSTATE_DATA_CORRUPTED},
    {IO, "", SQLSTATE_IO_ERROR},
    {FATAL, "*No space left on device", SQLSTATE_DISK_FULL},
    {FATAL, "Failed: database has been invalidated", SQLSTATE_CRASH_SHUTDOWN},
    {FATAL, "*Read-only file system", SQLSTATE_READ_ONLY},

    {TRANSACTION, "*No space left on device", SQLSTATE_DISK_FULL},
    {TRANSACTION, "*Read-only file system", SQLSTATE_READ_ONLY},
    {TRANSACTION, "Cannot write to database*read-only", SQLSTATE_READ_ONLY},
    {TRANSACTION, "Attempting to write to database", SQLSTATE_FEATURE_NOT_SUPPORTED},
    {TRANSACTION, "Current transaction is aborted", SQLSTATE_FAILED_TRANSACTION},
    {TRANSACTION, "Cannot*CHECKPOINT", SQLSTATE_OBJECT_IN_USE},
    {TRANSACTION, "Database name * was already used", SQLSTATE_SERIALIZATION_FAILURE},
    {TRANSACTION, "*onflict", SQLSTATE_SERIALIZATION_FAILURE},
    {TRANSACTION, "Failed to commit*duplicate key", SQLSTATE_UNIQUE_VIOLATION},
    {TRANSACTION, "Failed to commit*Could not", SQLSTATE_IO_ERROR},
    {TRANSACTION, "Failed to commit", SQLSTATE_SERIALIZATION_FAILURE},
    {TRANSACTION, "", SQLSTATE_INVALID_TRANSACTION_STATE},

    {CONSTRAINT, "NOT NULL", SQLSTATE_NOT_NULL_VIOLATION},
    {CONSTRAINT, "CHECK", SQLSTATE_CHECK_VIOLATION},
    {CONSTRAINT, "Violates foreign key", SQLSTATE_FOREIGN_KEY_VIOLATION},
    {CONSTRAINT, "*uplicate", SQLSTATE_UNIQUE_VIOLATION},
    {CONSTRAINT, "", SQLSTATE_INTEGRITY_VIOLATION},

    {ANY_KIND, "Catalog * does not exist", SQLSTATE_UNDEFINED_DATABASE},
    {ANY_KIND, "Database * not found", SQLSTATE_UNDEFINED_DATABASE},
    {ANY_KIND, "Cannot execute statement of type*read-only", SQLSTATE_READ_ONLY},
    {CATALOG, "No database is attached", SQLSTATE_UNDEFINED_DATABASE},
    {CATALOG, "The default database", SQLSTATE_UNDEFINED_DATABASE},
    {CATALOG, "*because schema \"*.*\" does not exist", SQLSTATE_UNDEFINED_DATABASE},
    {CATALOG, "Table with name * does not exist", SQLSTATE_UNDEFINED_TABLE},
    {CATALOG, "View with name * does not exist", SQLSTATE_UNDEFINED_TABLE},
    {CATALOG, "Sequence with name * does not exist", SQLSTATE_UNDEFINED_TABLE},
    {CATALOG, "Schema with name * does not exist", SQLSTATE_UNDEFINED_SCHEMA},
    {CATALOG, "*No catalog + schema named", SQLSTATE_UNDEFINED_SCHEMA},
    {CATALOG, "*Function with name * does not exist", SQLSTATE_UNDEFINED_FUNCTION},
    {CATALOG, "*Function with name * already exists", SQLSTATE_DUPLICATE_FUNCTION},
    {CATALOG, "Schema with name * already exists", SQLSTATE_DUPLICATE_SCHEMA},
    {CATALOG, "Column with name * already exists", SQLSTATE_DUPLICATE_COLUMN},
    {CATALOG, "Type with name * already exists", SQLSTATE_DUPLICATE_OBJECT},
    {CATALOG, "*already exists", SQLSTATE_DUPLICATE_TABLE},
    {CATALOG, "Existing object * is of type", SQLSTATE_WRONG_OBJECT_TYPE},
    {CATALOG, "*write-write conflict", SQLSTATE_SERIALIZATION_FAILURE},
    {CATALOG, "Could not drop the table because", SQLSTATE_DEPENDENT_OBJECTS},
    {CATALOG, "", SQLSTATE_UNDEFINED_OBJECT},

    {BINDER, "Referenced column", SQLSTATE_UNDEFINED_COLUMN},
    {BINDER, "Referenced update column", SQLSTATE_UNDEFINED_COLUMN},
    {BINDER, "*does not have a column", SQLSTATE_UNDEFINED_COLUMN},
    {BINDER, "Column * does not exist", SQLSTATE_UNDEFINED_COLUMN},
    {BINDER, "Referenced table", SQLSTATE_UNDEFINED_TABLE},
    {BINDER, "Ambiguous reference to column", SQLSTATE_AMBIGUOUS_COLUMN},
    {BINDER, "No function matches", SQLSTATE_UNDEFINED_FUNCTION},
    {BINDER, "Cannot compare values", SQLSTATE_UNDEFINED_FUNCTION},
    {BINDER, "Could not choose a best candidate", SQLSTATE_AMBIGUOUS_FUNCTION},
    {BINDER, "*must appear in the GROUP BY", SQLSTATE_GROUPING_ERROR},
    {BINDER, "*cannot contain aggregates", SQLSTATE_GROUPING_ERROR},
    {BINDER, "Cannot mix values", SQLSTATE_DATATYPE_MISMATCH},
    {BINDER, "Duplicate column name", SQLSTATE_DUPLICATE_COLUMN},
    {BINDER, "*values were supplied", SQLSTATE_SYNTAX_ERROR},
    {BINDER, "", SQLSTATE_SYNTAX_OR_ACCESS},

    {CONVERSION, "*field value out of range", SQLSTATE_DATETIME_OVERFLOW},
    {CONVERSION, "invalid * field format", SQLSTATE_INVALID_DATETIME_FORMAT},
    {CONVERSION, "*out of range", SQLSTATE_NUMERIC_OUT_OF_RANGE},
    {CONVERSION, "Could not cast value * to DECIMAL", SQLSTATE_NUMERIC_OUT_OF_RANGE},
    {CONVERSION, "Unimplemented type for cast", SQLSTATE_CANNOT_COERCE},
    {CONVERSION, "", SQLSTATE_INVALID_TEXT},

    {INPUT, "Cannot change configuration option", SQLSTATE_INSUFFICIENT_PRIVILEGE},
    {INPUT, "More than one row returned by a subquery", SQLSTATE_CARDINALITY_VIOLATION},
    {INPUT, "Values were not provided for", SQLSTATE_UNDEFINED_PARAMETER},
    {INPUT, "Division by zero", SQLSTATE_DIVISION_BY_ZERO},
    {INPUT, "Invalid unicode", SQLSTATE_INVALID_ENCODING},
    {INPUT, "Malformed JSON", SQLSTATE_INVALID_TEXT},
    {INPUT, "relation \"*\" does not exist", SQLSTATE_UNDEFINED_TABLE}, /* from src/compat */
    {INPUT, "schema \"*\" does not exist", SQLSTATE_UNDEFINED_SCHEMA},
    {INPUT, "type \"*\" does not exist", SQLSTATE_UNDEFINED_OBJECT},
    {INPUT, "role \"*\" does not exist", SQLSTATE_UNDEFINED_OBJECT},
    {INPUT, "cross-database references", SQLSTATE_FEATURE_NOT_SUPPORTED},
    {INPUT, "", SQLSTATE_INVALID_PARAMETER_VALUE},

    {DUCKDB_V2_ERROR_QUERY_PARSER, "Max expression depth", SQLSTATE_PROGRAM_LIMIT},
    {DUCKDB_V2_ERROR_QUERY_PARSER, "", SQLSTATE_SYNTAX_ERROR},
    {DUCKDB_V2_ERROR_QUERY_SYNTAX, "", SQLSTATE_SYNTAX_ERROR},
    {DUCKDB_V2_ERROR_QUERY_NOT_IMPLEMENTED, "", SQLSTATE_FEATURE_NOT_SUPPORTED},
    {DUCKDB_V2_ERROR_QUERY_PARAMETER_NOT_RESOLVED, "", SQLSTATE_INDETERMINATE_TYPE},
    {DUCKDB_V2_ERROR_QUERY_PARAMETER_NOT_ALLOWED, "", SQLSTATE_FEATURE_NOT_SUPPORTED},
    {DUCKDB_V2_ERROR_INPUT_OUT_OF_RANGE, "", SQLSTATE_NUMERIC_OUT_OF_RANGE},
    {DUCKDB_V2_ERROR_INPUT_OBJECT_SIZE, "", SQLSTATE_PROGRAM_LIMIT},
    {DUCKDB_V2_ERROR_TYPE_DIVIDE_BY_ZERO, "", SQLSTATE_DIVISION_BY_ZERO},
    {DUCKDB_V2_ERROR_TYPE_DECIMAL, "", SQLSTATE_NUMERIC_OUT_OF_RANGE},
    {DUCKDB_V2_ERROR_TYPE_INVALID, "", SQLSTATE_DATATYPE_MISMATCH},
    {DUCKDB_V2_ERROR_TYPE_MISMATCH, "", SQLSTATE_DATATYPE_MISMATCH},
    {DUCKDB_V2_ERROR_RESOURCE_OUT_OF_MEMORY, "", SQLSTATE_OUT_OF_MEMORY},
    {DUCKDB_V2_ERROR_RESOURCE_DEPENDENCY, "", SQLSTATE_DEPENDENT_OBJECTS},
    {DUCKDB_V2_ERROR_RESOURCE_IN_USE, "", SQLSTATE_OBJECT_IN_USE},
    {DUCKDB_V2_ERROR_RESOURCE_MISSING_EXTENSION, "", SQLSTATE_FEATURE_NOT_SUPPORTED},
    {DUCKDB_V2_ERROR_RESOURCE_AUTOLOAD, "", SQLSTATE_FEATURE_NOT_SUPPORTED},
    {DUCKDB_V2_ERROR_DATABASE_SEQUENCE, "", SQLSTATE_WRONG_STATE},
    {DUCKDB_V2_ERROR_DATABASE_SERIALIZATION, "", SQLSTATE_DATA_CORRUPTED},
    {DUCKDB_V2_ERROR_CONFIGURATION_PERMISSION, "", SQLSTATE_INSUFFICIENT_PRIVILEGE},
    {DUCKDB_V2_ERROR_CONFIGURATION_INVALID, "", SQLSTATE_INVALID_PARAMETER_VALUE},
    {DUCKDB_V2_ERROR_CONFIGURATION_SETTINGS, "", SQLSTATE_INVALID_PARAMETER_VALUE},
    {DUCKDB_V2_ERROR_RUNTIME_INTERRUPT, "", SQLSTATE_QUERY_CANCELED},
};

static atomic_bool failed;

bool engine_has_failed(void)
{
    return atomic_load(&failed);
}

bool engine_failed_after_commit(const struct error *err)
{
    return text_after(err->message, "Transaction COMMIT succeeded and is durable") != NULL;
}

static bool matches(const char *pattern, const char *message)
{
    size_t length = strcspn(pattern, "*");
    if (strncmp(pattern, message, length) != 0)
        return false;
    while (pattern[length] == '*') {
        message += length;
        pattern += length + 1;
        length = strcspn(pattern, "*");
        message = memmem(message, strlen(message), pattern, length);
        if (!message)
            return false;
    }
    return true;
}

static const char *sqlstate_of(DUCKDB_V2_ERROR kind, const char *message)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        if ((rule->kind == kind || rule->kind == ANY_KIND) && matches(rule->pattern, message))
            return rule->sqlstate;
    }
    return SQLSTATE_INTERNAL_ERROR;
}

#define NO_PUBLIC                                                                                  \
    "The default schema is named \"main\". Use that, or CREATE SCHEMA public and put it on the "   \
    "search_path."
#define NO_SERIAL                                                                                  \
    "Use CREATE SEQUENCE ids, and then a column such as id bigint DEFAULT nextval('ids')."

/* For what a user of PostgreSQL would expect to work. */
static const char *remedy_for(const char *message)
{
    static const char *const remedies[][2] = {
        {"schema \"public\" does not exist", NO_PUBLIC},
        {".public\" does not exist", NO_PUBLIC},
        {"Schema with name public does not exist", NO_PUBLIC},
        {"relation \"public.", NO_PUBLIC},
        {"Type with name serial", NO_SERIAL},
        {"Type with name bigserial", NO_SERIAL},
        {"Type with name smallserial", NO_SERIAL},
        {"syntax error at or near \"identity\"", NO_SERIAL},
        {"Function with name jsonb_", "DuckDB's functions for JSON start with json_."},
    };
    for (size_t i = 0; i < COUNT_OF(remedies); i++) {
        if (strcasestr(message, remedies[i][0]))
            return remedies[i][1];
    }
    return NULL;
}

/* DuckDB puts its advice ("Did you mean ...?") on further lines. */
static void set_error(struct error *err, const char *sqlstate, const char *message)
{
    const char *advice = strstr(message, "\nDid you mean");
    if (!advice)
        advice = strstr(message, "\nCandidate");
    error_set(err, sqlstate, "%.*s", advice ? (int)(advice - message) : -1, message);
    const char *remedy = remedy_for(message);
    if (remedy)
        error_hint(err, "%s", remedy);
    else if (advice)
        error_hint(err, "%s", advice + 1);
    else if (error_is(err, SQLSTATE_DATA_CORRUPTED) && strstr(message, DAMAGED))
        error_hint(err, "A file of the database is missing or damaged. The server's log names it.");
    else if (error_is(err, SQLSTATE_FEATURE_NOT_SUPPORTED) && strstr(message, NEWER))
        error_hint(err, "A file of the database was written by a newer version of Brood.");
    else if (error_is(err, SQLSTATE_IO_ERROR) && strstr(message, REMOTE))
        error_hint(err, "The cluster's store did not answer. The server's log has the cause.");
}

static void translate(DUCKDB_V2_ERROR kind, const char *message, struct error *err)
{
    char sqlstate[sizeof err->sqlstate];
    const char *raised = text_after(message, RAISED_PREFIX);
    if (raised && strspn(raised, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5 &&
        text_after(raised + 5, "] ")) {
        text_write(sqlstate, sizeof sqlstate, "%.5s", raised);
        set_error(err, sqlstate, raised + 7);
    } else if (text_after(message, "Could not get working directory")) { /* a duckling has none */
        error_set(err, SQLSTATE_UNDEFINED_FILE, "cannot read a file that has not been uploaded");
        error_hint(err, "Use the path that POST /v1/uploads returns, or `brood sql`.");
    } else if (kind == DUCKDB_V2_ERROR_RUNTIME_INTERRUPT) {
        error_set(err, SQLSTATE_QUERY_CANCELED, "canceling statement due to user request");
    } else {
        set_error(err, sqlstate_of(kind, message), message);
    }
}

bool engine_fail(duckdb_v2_error_info_handle *info, struct error *err)
{
    DUCKDB_V2_ERROR kind = DUCKDB_V2_ERROR_API;
    duckdb_v2_str raw = {0};
    duckdb_v2_error_info_get_code(*info, &kind);
    duckdb_v2_error_info_get_raw_text(*info, &raw);
    if (!raw.ptr)
        duckdb_v2_error_info_get_text(*info, &raw);
    char *text = memory_copy(raw.ptr ? raw.ptr : "", raw.len);
    duckdb_v2_error_info_destroy(info);
    if (kind == FATAL)
        atomic_store(&failed, true);

    /* The errors of statements are JSON (errors_as_json), which is where the position is. */
    json_t *fields = json_loads(text, 0, NULL);
    const char *message = field_text_or(fields, "exception_message", text);
    if (!bans_explain(message, err))
        translate(kind, message, err);
    int64_t offset;
    if (text_to_integer(field_text_or(fields, "position", ""), &offset))
        err->position = (uint32_t)offset + 1;
    json_decref(fields);
    free(text);
    return false;
}

void engine_raise(duckdb_v2_error_info_handle *info, const struct error *err)
{
    char *text = text_format(RAISED_PREFIX "%s] %s", err->sqlstate, err->message);
    duckdb_v2_error_info_set_code(*info, INPUT);
    duckdb_v2_error_info_set_text(*info, ENGINE_TEXT(text));
    free(text);
}
