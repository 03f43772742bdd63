/* The types of a statement's parameters and columns, found without running it.
 *
 * DuckDB gives up binding at the first parameter whose type the context does not force, as in
 * `$1 + 1`, and it cannot be told the types that a client declared. So the question is put to it
 * about variants of the text, with casts in the place of parameters. Variants never run. */
#include "base/buffer.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"
#include "engine/decoder.h"
#include "engine/encoder.h"
#include "engine/parsed.h"
#include "pg/types.h"

/* Each guess costs a few binds of the whole text. Parameters past this many are taken as text. */
#define MAX_GUESSES 32

struct signature {
    duckdb_v2_schema_handle columns; /* NULL if they are not known before the statement runs */
    duckdb_v2_schema_handle parameters;
};

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3); /* FNV-1a */
    return hash;
}

void shape_read(struct shape *shape, duckdb_v2_schema_handle schema, bool oids)
{
    idx_t count = 0;
    duckdb_v2_schema_get_count(schema, &count, NULL);
    *shape = (struct shape){.columns = memory_new(count, sizeof *shape->columns), .count = count};

    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < count; i++) {
        duckdb_v2_str name = {0};
        duckdb_v2_logical_type_handle type = NULL;
        duckdb_v2_schema_get_field(schema, i, &name, &type, NULL);
        struct shape_column *column = &shape->columns[i];
        *column =
            (struct shape_column){memory_copy(name.ptr, name.len), encoder_type_of(type, oids)};

        /* A name made from an expression with a parameter differs between variants. */
        if (!strchr(column->name, '$'))
            hash = hash_bytes(hash, name.ptr, name.len);
        hash = hash_bytes(hash, &column->type.oid, sizeof column->type.oid);
    }
    shape->fingerprint = hash | 1;
}

void shape_clear(struct shape *shape)
{
    for (size_t i = 0; i < shape->count; i++)
        free(shape->columns[i].name);
    free(shape->columns);
    *shape = (struct shape){0};
}

static bool is_resolved(duckdb_v2_logical_type_handle type)
{
    DUCKDB_V2_LOGICAL_TYPE_ID id = DUCKDB_V2_LOGICAL_TYPE_ID_INVALID;
    duckdb_v2_logical_type_get_id(type, &id, NULL);
    return id != DUCKDB_V2_LOGICAL_TYPE_ID_INVALID && id != DUCKDB_V2_LOGICAL_TYPE_ID_UNKNOWN &&
           id != DUCKDB_V2_LOGICAL_TYPE_ID_ANY;
}

static bool are_resolved(duckdb_v2_schema_handle columns)
{
    idx_t count = 0;
    duckdb_v2_schema_get_count(columns, &count, NULL);
    for (size_t i = 0; i < count; i++) {
        duckdb_v2_str name;
        duckdb_v2_logical_type_handle type = NULL;
        duckdb_v2_schema_get_field(columns, i, &name, &type, NULL);
        if (!is_resolved(type))
            return false;
    }
    return true;
}

static void signature_clear(struct signature *signature)
{
    duckdb_v2_schema_destroy(&signature->columns);
    duckdb_v2_schema_destroy(&signature->parameters);
}

static bool signature_read(struct statement *statement, struct signature *signature,
                           struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    *signature = (struct signature){0};
    if (statement->kind == STATEMENT_SEVERAL)
        return true;
    if (duckdb_v2_statement_bind(statement->connection->handle, statement->parsed,
                                 &signature->columns, &signature->parameters, &info))
        return engine_fail(&info, err);
    if (!are_resolved(signature->columns))
        duckdb_v2_schema_destroy(&signature->columns);
    return true;
}

/* Records the types that DuckDB inferred. */
static void adopt_parameters(struct statement *statement, const struct signature *signature)
{
    idx_t count = 0;
    duckdb_v2_schema_get_count(signature->parameters, &count, NULL);
    for (size_t i = 0; i < count; i++) {
        duckdb_v2_str name = {0};
        duckdb_v2_logical_type_handle type = NULL;
        DUCKDB_V2_LOGICAL_TYPE_ID id = DUCKDB_V2_LOGICAL_TYPE_ID_INVALID;
        duckdb_v2_schema_get_field(signature->parameters, i, &name, &type, NULL);
        duckdb_v2_logical_type_get_id(type, &id, NULL);
        char digits[8];
        text_write(digits, sizeof digits, "%.*s", (int)name.len, name.ptr);
        size_t index = strtoul(digits, NULL, 10) - 1;
        if (index < statement->parameter_count && !statement->parameters[index].wanted.type &&
            is_resolved(type) && id != DUCKDB_V2_LOGICAL_TYPE_ID_SQLNULL)
            column_init(&statement->parameters[index].wanted, type);
    }
}

static bool is_open(const struct parameter *parameter)
{
    return parameter->used && !parameter->oid && !parameter->wanted.type;
}

/* Adds the name of the type that the parameter's values will have. */
static void add_type(struct buffer *sql, struct statement *statement,
                     const struct parameter *parameter)
{
    struct error unused;
    duckdb_v2_value_handle null = NULL;
    if (decoder_read(statement->connection, &(struct pg_value){.oid = parameter->oid},
                     &parameter->wanted, &null, &unused))
        engine_add_type_of(sql, null);
    duckdb_v2_value_destroy(&null);
}

/* What stands for the parameters in a variant. */
struct variant {
    bool constants;   /* which unlike parameters have values; else the parameters themselves */
    size_t subject;   /* the number of one to treat apart, or 0 */
    const char *type; /* to try for it; NULL leaves it bare */
};

/* The constant is NULL, or 1 for an integer since some, such as round()'s digits, cannot be NULL.
 * It has a $ in it for the name of a column that is made from it: see shape_read(). */
static void add_cast(struct buffer *sql, size_t number, const char *type, bool constant)
{
    bool is_integer =
        text_equal(type, "INTEGER") || text_equal(type, "BIGINT") || text_equal(type, "SMALLINT");
    if (constant)
        buffer_printf(sql, " CAST(CASE WHEN false THEN '$' ELSE %s END AS %s)",
                      is_integer ? "'1'" : "NULL", type);
    else
        buffer_printf(sql, " CAST($%zu AS %s)", number, type);
}

static void add_stand_in(struct buffer *sql, struct statement *statement, size_t number,
                         const struct variant *variant)
{
    const struct parameter *parameter = &statement->parameters[number - 1];
    bool is_subject = number == variant->subject;
    struct buffer type = {0};
    if (is_subject && variant->type)
        buffer_add_text(&type, variant->type);
    else if (!is_open(parameter))
        add_type(&type, statement, parameter);

    if (type.length > 0)
        add_cast(sql, number, buffer_text(&type), variant->constants);
    else if (variant->constants && !is_subject)
        buffer_add_text(sql, " NULL ");
    else
        buffer_printf(sql, " $%zu ", number);
    buffer_free(&type);
}

/* Frees `sql`. */
static bool bind_text(struct connection *connection, struct buffer *sql,
                      struct signature *signature, struct error *err)
{
    *signature = (struct signature){0};
    struct statement *parsed = statement_parse(connection, sql->data, sql->length, err);
    bool ok = parsed && signature_read(parsed, signature, err);
    if (!ok)
        err->position = 0;
    statement_free(parsed);
    buffer_free(sql);
    return ok;
}

static bool bind_variant(struct statement *statement, struct variant variant,
                         struct signature *signature, struct error *err)
{
    struct buffer sql = {0};
    struct lexer lexer = lexer_of(statement->sql, strlen(statement->sql));
    const char *copied = lexer.next;
    size_t highest = 0;
    for (struct token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        size_t number = parameter_number(token, &highest);
        if (number == 0)
            continue;
        buffer_add(&sql, copied, (size_t)(token.start - copied));
        add_stand_in(&sql, statement, number, &variant);
        copied = token.start + token.length;
    }
    buffer_add_text(&sql, copied);

    return bind_text(statement->connection, &sql, signature, err);
}

static void infer_from_variant(struct statement *statement, struct variant variant)
{
    struct signature signature;
    struct error unused;
    if (bind_variant(statement, variant, &signature, &unused))
        adopt_parameters(statement, &signature);
    signature_clear(&signature);
}

static bool ends_select_list(struct token token)
{
    return token.kind == TOKEN_END || token_is(token, "FROM") || token_is(token, "WHERE") ||
           token_is(token, "ON") || token_is(token, "RETURNING");
}

/* Turns INSERT ... SELECT a, $1 FROM ... into INSERT ... VALUES (NULL, $1), with only the open
 * parameters that stand alone. Adds nothing for any other statement. */
static void add_as_values(struct buffer *sql, const struct statement *statement)
{
    struct lexer lexer = lexer_of(statement->sql, strlen(statement->sql));
    if (!lexer_accept(&lexer, "INSERT"))
        return;
    size_t highest = 0;
    int depth = 0;
    for (struct token token; (token = lexer_next(&lexer)).kind != TOKEN_END;) {
        if (depth == 0 && ends_select_list(token))
            break;
        parameter_number(token, &highest);
        depth += token_nesting(token);
        if (depth > 0 || !token_is(token, sql->length ? "," : "SELECT"))
            continue;
        if (sql->length == 0)
            buffer_printf(sql, "%.*s VALUES (", (int)(token.start - statement->sql),
                          statement->sql);
        else
            buffer_add_text(sql, ", ");
        struct lexer ahead = lexer;
        size_t number = parameter_number(lexer_next(&ahead), &(size_t){highest});
        struct token next = lexer_next(&ahead);
        bool is_alone = token_is(next, ",") || token_is(next, "AS") || ends_select_list(next);
        if (number && is_alone && is_open(&statement->parameters[number - 1]))
            buffer_printf(sql, "$%zu", number);
        else
            buffer_add_text(sql, "NULL");
    }
    if (sql->length > 0)
        buffer_add_text(sql, ")");
}

/* DuckDB gives a parameter the type of the column that it goes into only in VALUES. */
static void infer_from_targets(struct statement *statement)
{
    struct buffer sql = {0};
    struct signature signature = {0};
    struct error unused;
    add_as_values(&sql, statement);
    if (sql.length > 0 && bind_text(statement->connection, &sql, &signature, &unused))
        adopt_parameters(statement, &signature);
    signature_clear(&signature);
}

/* Gives the parameter that type if the statement then binds. */
static bool try_type(struct statement *statement, size_t number, const char *element,
                     const char *suffix, struct error *err)
{
    char name[64];
    text_write(name, sizeof name, "%s%s", element, suffix);
    struct signature signature;
    duckdb_v2_logical_type_handle type = NULL;
    bool fits = bind_variant(statement, (struct variant){true, number, name}, &signature, err) &&
                !duckdb_v2_factory_create_type_from_text(statement->connection->factory,
                                                         ENGINE_TEXT(name), &type, NULL);
    if (fits)
        statement->parameters[number - 1].oid = encoder_type_of(type, statement->uses_oids).oid;
    duckdb_v2_logical_type_destroy(&type);
    signature_clear(&signature);
    return fits;
}

/* PostgreSQL's rule: text where text fits, or else the type of the other operand. DuckDB names
 * that type when it refuses text. */
static bool guess_type(struct statement *statement, size_t number, const char *suffix)
{
    static const char *const operands[] = {
        "DOUBLE",    "FLOAT",   "DECIMAL",
        "HUGEINT",   "BIGINT",  "INTEGER",
        "SMALLINT",  "TINYINT", "TIMESTAMP WITH TIME ZONE",
        "TIMESTAMP", "DATE",    "INTERVAL",
        "UUID",      "BOOLEAN", "BLOB",
    };
    static const char *const usual[] = {"DOUBLE", "BIGINT", "INTEGER", "INTERVAL", "TIMESTAMP"};
    struct error refusal;
    struct error unused;
    if (try_type(statement, number, "VARCHAR", suffix, &refusal))
        return true;

    refusal.message[strcspn(refusal.message, "\n")] = '\0';
    for (size_t i = 0; i < COUNT_OF(operands); i++) {
        if (strstr(refusal.message, operands[i]) &&
            try_type(statement, number, operands[i], suffix, &unused))
            return true;
    }
    for (size_t i = 0; i < COUNT_OF(usual); i++) {
        if (try_type(statement, number, usual[i], suffix, &unused))
            return true;
    }
    return false;
}

static void close_parameters(struct statement *statement)
{
    size_t guesses = 0;
    for (size_t number = 1; number <= statement->parameter_count; number++) {
        struct parameter *parameter = &statement->parameters[number - 1];
        if (is_open(parameter) && guesses++ < MAX_GUESSES) {
            infer_from_variant(statement, (struct variant){.constants = true, .subject = number});
            if (is_open(parameter) && !guess_type(statement, number, ""))
                guess_type(statement, number, "[]");
        }
        if (!parameter->oid && !parameter->wanted.type)
            parameter->oid = OID_TEXT;
    }
}

static void declare_parameters(struct statement *statement, const uint32_t *declared, size_t count)
{
    size_t known = statement->parameter_count;
    if (count > known) {
        statement->parameters =
            memory_resize(statement->parameters, count, sizeof(struct parameter));
        memset(statement->parameters + known, 0, (count - known) * sizeof(struct parameter));
        statement->parameter_count = count;
    }
    for (size_t i = 0; i < count; i++)
        statement->parameters[i].oid = declared[i] == OID_UNKNOWN ? 0 : declared[i];
}

/* Binding alone reports no position. Preparing meets the same fault, and does. */
static bool locate_failure(struct statement *statement, struct error *err)
{
    if (statement->connection->running || !text_after(err->sqlstate, "42"))
        return false;
    duckdb_v2_error_info_handle info = NULL;
    duckdb_v2_prepared_statement_handle plan = NULL;
    if (duckdb_v2_prepared_statement_create(statement->connection->handle, statement->parsed, false,
                                            &plan, &info))
        return engine_fail(&info, err);
    duckdb_v2_prepared_statement_destroy(&plan);
    return false;
}

bool statement_bind(struct statement *statement, const uint32_t *declared, size_t count,
                    struct error *err)
{
    struct signature signature;
    if (!signature_read(statement, &signature, err))
        return locate_failure(statement, err);
    declare_parameters(statement, declared, count);
    adopt_parameters(statement, &signature);

    bool as_inferred = true;
    bool any_open = false;
    bool any_declared = false;
    for (size_t i = 0; i < statement->parameter_count; i++) {
        const struct parameter *parameter = &statement->parameters[i];
        any_open |= is_open(parameter);
        any_declared |= parameter->oid != 0;
        as_inferred &=
            parameter->wanted.type &&
            (!parameter->oid ||
             parameter->oid == encoder_type_of(parameter->wanted.type, statement->uses_oids).oid);
    }
    if (signature.columns && as_inferred)
        shape_read(&statement->shape, signature.columns, statement->uses_oids);
    signature_clear(&signature);

    if (any_open)
        infer_from_targets(statement);
    if (any_open && any_declared)
        infer_from_variant(statement, (struct variant){0});
    close_parameters(statement);
    return true;
}

uint32_t statement_parameter_type(const struct statement *statement, size_t index)
{
    const struct parameter *parameter = &statement->parameters[index];
    return parameter->oid ? parameter->oid
                          : encoder_type_of(parameter->wanted.type, statement->uses_oids).oid;
}

bool source_reach_last_step(duckdb_v2_result_handle source, struct error *err)
{
    duckdb_v2_error_info_handle info = NULL;
    DUCKDB_V2_RESULT_TYPE type;
    DUCKDB_V2_RESULT_STEP_STATUS status = DUCKDB_V2_RESULT_STEP_STATUS_WAITING;
    while (status == DUCKDB_V2_RESULT_STEP_STATUS_WAITING &&
           duckdb_v2_result_get_result_type(source, &type, NULL) ==
               DUCKDB_V2_ERROR_INPUT_METADATA_DEFERRED) {
        duckdb_v2_data_chunk_handle none = NULL; /* no row comes before the columns are known */
        if (duckdb_v2_result_wait(source, &info) ||
            duckdb_v2_result_step(source, &none, &status, &info))
            return engine_fail(&info, err);
    }
    return true;
}

/* Runs the steps that find a PIVOT's values, and gives up before the last. */
static bool describe_steps(struct statement *statement, duckdb_v2_schema_handle *columns,
                           struct error *err)
{
    duckdb_v2_result_handle source = NULL;
    duckdb_v2_error_info_handle info = NULL;
    bool ok =
        statement_submit(statement, NULL, &source, err) && source_reach_last_step(source, err);
    if (ok && duckdb_v2_result_get_schema(source, columns, &info))
        ok = engine_fail(&info, err);
    duckdb_v2_result_destroy(&source);
    return ok;
}

static void hide_stand_ins(struct shape *shape)
{
    for (size_t i = 0; i < shape->count; i++) {
        if (strstr(shape->columns[i].name, "CAST($") ||
            strstr(shape->columns[i].name, "'$') ELSE")) {
            free(shape->columns[i].name);
            shape->columns[i].name = text_copy("?column?");
        }
    }
}

const struct shape *statement_describe(struct statement *statement, struct error *err)
{
    if (statement->shape.fingerprint)
        return &statement->shape;

    struct signature signature = {0};
    struct error unused;
    bool ok = statement->kind == STATEMENT_SEVERAL
                  ? describe_steps(statement, &signature.columns, err)
                  : bind_variant(statement, (struct variant){0}, &signature, err);
    if (ok && !signature.columns) {
        /* A table function, for one, is bound only once it has values. */
        signature_clear(&signature);
        ok = bind_variant(statement, (struct variant){.constants = true}, &signature, &unused) &&
             signature.columns;
        if (!ok)
            error_set(err, SQLSTATE_INDETERMINATE_TYPE,
                      "could not determine the columns of the result without parameter values");
    }
    if (ok) {
        shape_read(&statement->shape, signature.columns, statement->uses_oids);
        hide_stand_ins(&statement->shape);
    }
    signature_clear(&signature);
    return ok ? &statement->shape : NULL;
}
