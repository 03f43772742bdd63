#include "load/reading.h"

#include "base/buffer.h"

#define WHOLE(more_digits) "(0|[1-9]\\d{0," #more_digits "})"
#define GROUPED(mark)      "[1-9]\\d{0,2}(" mark "\\d{3}){1,4}"
#define EXPONENT           "([eE][+-]?[012]?\\d?\\d)?"
#define NO_BREAK           "\\x{a0}\\x{202f}"

#define ISO_DATE  "\\d{4}(-\\d\\d?-|/\\d\\d?/)\\d\\d?"
#define CLOCK     "\\d\\d?:\\d\\d(:\\d\\d(\\.\\d{1,6}0*)?)?"
#define DAY_FIRST "\\d\\d?(/\\d\\d?/|-\\d\\d?-|\\.\\d\\d?\\.)\\d{4}"
#define US_DATE   "\\d\\d?(/\\d\\d?/|-\\d\\d?-)\\d{4}"
#define ANY_CLOCK "( \\d\\d?:\\d\\d(:\\d\\d)?( [AP]M)?)?"

#define WITHOUT_COMMAS  "translate($, '−,', '-')"
#define WITHOUT_POINTS  "translate($, '−,. \u00a0\u202f', '-.')"
#define PARSED(formats) "strptime(translate(trim($), '.-', '//'), " formats ")"
#define WITH_CLOCK(date)                                                                           \
    "['" date " %H:%M:%S', '" date " %H:%M', '" date " %I:%M:%S %p', '" date " %I:%M %p', '" date  \
    "']"

static const struct reading {
    const char *type;
    unsigned traits;
    const char *pattern;
    const char *cleaned; /* what is cast, with $ for the value */
    const char *quick; /* a function that reads the usual spelling, and gives NULL for any other */
} table[] = {
    {"VARCHAR", READS_NOTHING, "", "NULL", NULL},
    {"BOOLEAN", READS_BOOLEAN, "(?i)true|false", "trim($)", NULL},
    {"BIGINT", READS_NUMBER, "-?" WHOLE(18), "$", "brood_as_bigint"},
    {"DOUBLE", READS_NUMBER | READS_POINT,
     "-?((" WHOLE(14) "(\\.\\d+)?|\\.\\d+)" EXPONENT "|(?i:nan|inf|infinity))", "$",
     "brood_as_double"},
    {"BIGINT", READS_NUMBER | READS_POINT | READS_GROUPS, "[-−]?(" WHOLE(18) "|" GROUPED(",") ")",
     WITHOUT_COMMAS, NULL},
    {"DOUBLE", READS_NUMBER | READS_POINT | READS_GROUPS,
     "[-−]?(" WHOLE(14) "|" GROUPED(",") ")(\\.\\d+)?", WITHOUT_COMMAS, NULL},
    {"BIGINT", READS_NUMBER | READS_COMMA | READS_GROUPS,
     "[-−]?(" WHOLE(18) "|" GROUPED("[." NO_BREAK "]") ")", WITHOUT_POINTS, NULL},
    {"DOUBLE", READS_NUMBER | READS_COMMA, "-?" WHOLE(14) "(,\\d+)?" EXPONENT,
     "replace($, ',', '.')", NULL},
    /* With plain spaces and no fraction it may be a telephone number. */
    {"DOUBLE", READS_NUMBER | READS_COMMA | READS_GROUPS,
     "[-−]?((" WHOLE(14) "|" GROUPED("[." NO_BREAK "]") ")(,\\d+)?|" GROUPED(" ") ",\\d+)",
     WITHOUT_POINTS, NULL},

    {"DATE", READS_TIME, ISO_DATE, "$", "brood_as_date"},
    {"TIMESTAMP", READS_TIME, ISO_DATE "([ T]" CLOCK ")?", "$", "brood_as_timestamp"},
    {"TIMESTAMPTZ", READS_TIME, ISO_DATE "[ T]" CLOCK "(Z|[+-]\\d\\d(:?\\d\\d)?)", "$", NULL},
    {"TIME", READS_TIME, "\\d\\d?:\\d\\d:\\d\\d(\\.\\d{1,6})?", "$", NULL},
    {"DATE", READS_TIME | READS_DAY_FIRST, DAY_FIRST, PARSED("'%d/%m/%Y'"), NULL},
    {"DATE", READS_TIME | READS_MONTH_FIRST, US_DATE, PARSED("'%m/%d/%Y'"), NULL},
    {"TIMESTAMP", READS_TIME | READS_DAY_FIRST, DAY_FIRST ANY_CLOCK, PARSED(WITH_CLOCK("%d/%m/%Y")),
     NULL},
    {"TIMESTAMP", READS_TIME | READS_MONTH_FIRST, US_DATE ANY_CLOCK, PARSED(WITH_CLOCK("%m/%d/%Y")),
     NULL},
    {"DATE", READS_TIME, "\\d\\d?[ -][A-Za-z]{3}[ -]\\d{4}", PARSED("['%d %b %Y', '%d/%b/%Y']"),
     NULL},

    {"VARCHAR", READS_ALMOST, "[-+−(]?[$€£¥]? ?[0-9., ]*[0-9] ?[-)%$€£¥]?", "$", NULL},
};

static const struct reading *reading_of(readings one)
{
    return &table[__builtin_ctz(one)];
}

readings readings_with(unsigned traits)
{
    readings set = 0;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        set |= (readings)((table[i].traits & traits) != 0) << i;
    return set;
}

static void add_match(struct buffer *sql, const struct reading *reading, const char *value)
{
    buffer_printf(sql, "regexp_full_match(%s, ' *(%s) *')", value, reading->pattern);
}

static void add_cast(struct buffer *sql, const struct reading *reading, const char *value,
                     const char *type)
{
    const char *mark = strchrnul(reading->cleaned, '$');
    buffer_printf(sql, "CAST(%.*s%s%s AS %s)", (int)(mark - reading->cleaned), reading->cleaned,
                  *mark ? value : "", *mark ? mark + 1 : "", type);
}

void readings_add_test(struct buffer *sql, readings set, const char *value)
{
    buffer_add_text(sql, "(true");
    for (; set; set -= readings_first(set)) {
        buffer_add_text(sql, " AND CASE WHEN ");
        add_match(sql, reading_of(set), value);
        buffer_add_text(sql, " THEN TRY(");
        add_cast(sql, reading_of(set), value, reading_of(set)->type);
        buffer_add_text(sql, ") IS NOT NULL ELSE false END");
    }
    buffer_add_text(sql, ")");
}

void readings_add_survey(struct buffer *sql, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(table); i++) {
        buffer_printf(sql, "%s%u * ", i > 0 ? " + " : "", 1U << i);
        readings_add_test(sql, 1U << i, value);
        buffer_add_text(sql, "::INTEGER");
    }
}

void reading_add_value(struct buffer *sql, readings one, const char *value, bool as_text)
{
    if (!one) {
        buffer_add_text(sql, value);
        return;
    }
    const char *quick = as_text ? NULL : reading_of(one)->quick;
    if (quick)
        buffer_printf(sql, "coalesce(%s(%s), ", quick, value);
    buffer_add_text(sql, "CASE WHEN ");
    add_match(sql, reading_of(one), value);
    buffer_add_text(sql, " THEN ");
    add_cast(sql, reading_of(one), value, as_text ? "VARCHAR" : reading_of(one)->type);
    buffer_printf(sql, " WHEN trim(%s) <> '' THEN error('a value does not fit its column') END",
                  value);
    buffer_add_text(sql, quick ? ")" : "");
}
