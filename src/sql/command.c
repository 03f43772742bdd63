#include "sql/command.h"

#include <string.h>
#include <strings.h>

#include "base/error.h"
#include "sql/grammar.h"

#define OR_REPLACE    "[ OR REPLACE +<replace> ] "
#define IF_NOT_EXISTS "[ IF NOT EXISTS +<if_not_exists> ] "
#define IF_EXISTS     "[ IF EXISTS +<if_exists> ] "

#define FROM_SOURCE "{ <from> | '<from>' } "
#define SNAPSHOT_OPTION                                                                            \
    "SNAPSHOT_NAME '<snapshot_name>' | SNAPSHOT_ID '<snapshot_id>' "                               \
    "| SNAPSHOT_TIME [ TIMESTAMP | TIMESTAMPTZ ] '<snapshot_time>' | DATABASE_NAME "               \
    "'<database_name>' "
#define RETENTION_OPTION "SNAPSHOT_RETENTION_DAYS ! [ = ] #<retention_days> "

#define SHARE "{ <owner> . <name> | <name> } "
#define SHARE_OPTIONS                                                                              \
    "{ ACCESS { ORGANIZATION | RESTRICTED | UNRESTRICTED } =<access> "                             \
    "| VISIBILITY { DISCOVERABLE | HIDDEN } =<visibility> "                                        \
    "| UPDATE { AUTOMATIC | MANUAL } =<update> | INCLUDE_PATTERN '<include_pattern>' }... "
#define PRIVILEGE "{ READ | WRITE } =<privilege> ! ON SHARE " SHARE "[ SCHEMA <schema> ] "
#define GRANTEES  "{ ROLE <role> | USER <user> | <user> }...<grantees>"

#define SHARE_COLUMNS                                                                              \
    "\"name\": \"VARCHAR\", \"url\": \"VARCHAR\", \"source_db_name\": \"VARCHAR\","                \
    "\"source_db_uuid\": \"UUID\", \"access\": \"VARCHAR\","
#define SHARE_OPTION_COLUMNS                                                                       \
    "\"visibility\": \"VARCHAR\", \"update\": \"VARCHAR\", \"created_ts\": \"TIMESTAMPTZ\""
#define SHARE_URL "{\"share_url\": \"VARCHAR\"}"

/* Each grammar starts with a keyword. The first form that matches is taken. */
static const struct command_form forms[] = {
    {"CREATE ROLE", "CREATE ROLE ! " IF_NOT_EXISTS "<name>", .operation = "create_role"},
    {"DROP ROLE", "DROP ROLE ! " IF_EXISTS "<name>", .operation = "drop_role"},
    {"GRANT ROLE", "GRANT ROLE ! <role> TO USER <username>", .operation = "grant_role"},
    {"REVOKE ROLE", "REVOKE ROLE ! <role> FROM USER <username>", .operation = "revoke_role"},
    {"SHOW", "SHOW ALL ROLES", .operation = "list_roles", .in_transaction = true,
     .columns = "{\"role_name\": \"VARCHAR\", \"role_type\": \"VARCHAR\","
                "\"included_roles\": [\"VARCHAR\"], \"created_at\": \"TIMESTAMPTZ\"}"},
    {"SHOW", "SHOW ROLES TO ! USER <username>", .operation = "list_user_roles",
     .in_transaction = true,
     .columns = "{\"role_name\": \"VARCHAR\", \"role_type\": \"VARCHAR\","
                "\"is_direct\": \"BOOLEAN\", \"granted_at\": \"TIMESTAMPTZ\"}"},
    {"SHOW", "SHOW USERS OF ! ROLE <role>", .operation = "list_role_members",
     .in_transaction = true,
     .columns = "{\"username\": \"VARCHAR\", \"email\": \"VARCHAR\","
                "\"is_service_account\": \"BOOLEAN\", \"granted_at\": \"TIMESTAMPTZ\"}"},

    {"CREATE DATABASE",
     "CREATE " OR_REPLACE "DATABASE ! " IF_NOT_EXISTS "<name> [ FROM " FROM_SOURCE "] "
     "[ ( { " SNAPSHOT_OPTION "| " RETENTION_OPTION "}... ) ]",
     .operation = "create_database"},
    {"COPY DATABASE",
     "COPY FROM DATABASE " FROM_SOURCE "( OVERWRITE ! [ , { " SNAPSHOT_OPTION
     "}... ] ) [ TO <name> ]",
     .operation = "overwrite_database"},
    {"ALTER DATABASE", "ALTER DATABASE <name> SET SNAPSHOT ! TO ( { " SNAPSHOT_OPTION "}... )",
     .operation = "restore_database"},
    {"ALTER DATABASE", "ALTER DATABASE <name> SET " RETENTION_OPTION, .operation = "set_retention"},
    {"DROP DATABASE", "DROP DATABASE ! " IF_EXISTS "<name> [ RESTRICT | CASCADE +<cascade> ]",
     .operation = "drop_database"},
    {"UNDROP DATABASE", "UNDROP ! DATABASE <name>", .operation = "undrop_database"},
    {"CREATE SNAPSHOT", "CREATE SNAPSHOT ! { { <name> | '<name>' } OF <database> | OF <database> }",
     .operation = "create_snapshot"},
    {"DROP SNAPSHOT", "DROP SNAPSHOT ! " IF_EXISTS "{ <name> | '<name>' } OF <database>",
     .operation = "drop_snapshot"},

    {"CREATE SHARE",
     "CREATE " OR_REPLACE "SHARE ! " IF_NOT_EXISTS
     "[ FROM <database> | <name> [ FROM <database> ] ] "
     "[ ( " SHARE_OPTIONS ") ]",
     .operation = "create_share", .columns = SHARE_URL},
    {"ALTER SHARE",
     "ALTER SHARE ! " IF_EXISTS SHARE "{ SET ( " SHARE_OPTIONS ") | SET " SHARE_OPTIONS
     "| RESET { INCLUDE_PATTERN | ( INCLUDE_PATTERN ) } +<reset_pattern> }",
     .operation = "alter_share"},
    {"UPDATE SHARE", "UPDATE SHARE " SHARE, .operation = "update_share", .columns = SHARE_URL},
    {"DROP SHARE", "DROP SHARE ! " IF_EXISTS SHARE, .operation = "drop_share"},
    {"SHOW", "LIST SHARES", .operation = "list_owned_shares", .in_transaction = true,
     .columns =
         "{" SHARE_COLUMNS
         "\"grants\": [{\"username\": \"VARCHAR\", \"access\": \"VARCHAR\"}]," SHARE_OPTION_COLUMNS
         ", \"include_pattern\": [\"VARCHAR\"]}"},
    {"SHOW", "DESCRIBE SHARE { '<url>' | " SHARE "}", .operation = "describe_share",
     .in_transaction = true, .columns = "{" SHARE_COLUMNS SHARE_OPTION_COLUMNS "}"},
    {"GRANT", "GRANT " PRIVILEGE "TO " GRANTEES, .operation = "grant_share"},
    {"REVOKE", "REVOKE " PRIVILEGE "FROM " GRANTEES, .operation = "revoke_share"},
    {"SHOW", "SHOW GRANTS ON ! SHARE " SHARE, .operation = "show_share_grants",
     .in_transaction = true,
     .columns = "{\"share_owner\": \"VARCHAR\", \"grantee_name\": \"VARCHAR\","
                "\"grantee_type\": \"VARCHAR\", \"privilege\": \"VARCHAR\","
                "\"granted_at\": \"TIMESTAMPTZ\", \"schema_name\": \"VARCHAR\"}"},

    {"ATTACH",
     "ATTACH [ DATABASE ] " IF_NOT_EXISTS "{ '<url>' | <url> } [ AS <alias> ] [ ( READ_ONLY ) ]",
     .operation = "attach", .in_transaction = true},
    {"DETACH", "DETACH ! [ DATABASE ] " IF_EXISTS "<name>", .operation = "detach"},
    {"REFRESH", "REFRESH ! { DATABASE <name> | DATABASES }", .operation = "refresh",
     .in_transaction = true},
    {"SHOW", "SHOW ALL DATABASES", .operation = "list_all_databases", .in_transaction = true,
     .columns = "{\"alias\": \"VARCHAR\", \"is_attached\": \"BOOLEAN\", \"type\": \"VARCHAR\","
                "\"fully_qualified_name\": \"VARCHAR\"}"},
    {"SHUTDOWN", "SHUTDOWN ! [ NORMAL | TERMINATE +<terminate> ]", .operation = "shut_down"},
};

/* Most statements are DuckDB's, and this turns them away without an allocation. */
static bool may_match(const struct command_form *form, struct token first)
{
    return strncasecmp(form->grammar, first.start, first.length) == 0 &&
           form->grammar[first.length] == ' ';
}

static bool report_miss(const struct command_form *form, struct token near, struct error *err)
{
    if (near.kind == TOKEN_END)
        return error_set(err, SQLSTATE_SYNTAX_ERROR, "syntax error at end of %s", form->tag);
    return error_set(err, SQLSTATE_SYNTAX_ERROR, "syntax error in %s at or near \"%.*s\"",
                     form->tag, (int)MIN(near.length, sizeof err->message), near.start);
}

bool command_parse(struct lexer statement, struct command *command, struct error *err)
{
    *command = (struct command){0};
    struct token first = lexer_peek(&statement);
    if (first.kind != TOKEN_WORD)
        return true;

    for (const struct command_form *form = forms; form < forms + COUNT_OF(forms); form++) {
        if (!may_match(form, first))
            continue;
        struct grammar_miss miss;
        command->arguments = grammar_match(form->grammar, statement, &miss);
        if (command->arguments) {
            command->form = form;
            return true;
        }
        if (miss.certain)
            return report_miss(form, miss.near, err);
    }
    return true;
}
