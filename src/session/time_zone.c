#include "session/time_zone.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_HOURS 23

/* [+|-]h[h][:mm], and nothing more. */
static bool read_offset(const char *text, int *minutes)
{
    int sign = *text == '-' ? -1 : 1;
    text += *text == '-' || *text == '+';
    if (!isdigit((unsigned char)*text))
        return false;
    char *end;
    long hours = strtol(text, &end, 10);
    long rest = end[0] == ':' && isdigit((unsigned char)end[1]) ? strtol(end + 1, &end, 10) : 0;
    if (*end || hours > MAX_HOURS || rest > 59)
        return false;
    *minutes = sign * (int)(hours * 60 + rest);
    return true;
}

/* An abbreviation, which may be empty or in <>, and then an offset to the west. */
static bool read_posix(const char *text, int *minutes_west)
{
    if (*text == '<' && strchr(text, '>'))
        return read_offset(strchr(text, '>') + 1, minutes_west);
    while (isalpha((unsigned char)*text))
        text++;
    return read_offset(text, minutes_west);
}

static char *spell_east(int minutes)
{
    char size[16];
    text_write(size, sizeof size, "%02d:%02d", abs(minutes) / 60, abs(minutes) % 60);
    if (minutes % 60 == 0)
        size[2] = '\0';
    return text_format("<%c%s>%c%s", minutes < 0 ? '-' : '+', size, minutes < 0 ? '+' : '-', size);
}

char *time_zone_spell_offset(const char *value)
{
    int minutes;
    char *end;
    double hours = strtod(value, &end);
    if (end != value && !*end)
        return fabs(hours) <= MAX_HOURS ? spell_east((int)(hours * 60)) : NULL;
    const char *interval = text_after(value, "INTERVAL ");
    if (interval)
        return read_offset(interval, &minutes) ? spell_east(minutes) : NULL;
    return read_posix(value, &minutes) ? text_copy(value) : NULL;
}

char *time_zone_for_engine(const char *spelled)
{
    int west;
    if (!read_posix(spelled, &west))
        return NULL;
    return text_format("GMT%c%02d:%02d", west > 0 ? '-' : '+', abs(west) / 60, abs(west) % 60);
}
