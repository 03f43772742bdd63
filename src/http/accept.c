#include "http/accept.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct liking {
    double quality;
    int precision; /* of the range that gave it: 1 for any type, 2 for any subtype, 3 if exact */
};

static int precision_of(const char *range, const char *offer)
{
    size_t length = strcspn(range, " \t;,");
    size_t type_length = strcspn(offer, "/") + 1;
    if (length == strcspn(offer, ";") && strncasecmp(range, offer, length) == 0)
        return 3;
    if (length == type_length + 1 && strncasecmp(range, offer, type_length) == 0)
        return range[type_length] == '*' ? 2 : 0;
    return length == 3 && strncmp(range, "*/*", 3) == 0;
}

static double quality_of(const char *range)
{
    while (*(range += strcspn(range, ";,")) == ';') {
        range += 1 + strspn(range + 1, " \t");
        if (strncasecmp(range, "q=", 2) == 0)
            return strtod(range + 2, NULL);
    }
    return 1;
}

static struct liking liking_of(const char *header, const char *offer)
{
    struct liking liking = {0};
    for (const char *range = header; *(range += strspn(range, " \t,"));
         range += strcspn(range, ",")) {
        int precision = precision_of(range, offer);
        if (precision > liking.precision)
            liking = (struct liking){quality_of(range), precision};
    }
    return liking;
}

int accept_choose(const char *header, const char *const *offers, size_t count)
{
    int choice = -1;
    struct liking best = {0};
    for (size_t i = 0; i < count; i++) {
        struct liking liking = liking_of(header && *header ? header : "*/*", offers[i]);
        if (liking.quality > best.quality ||
            (choice >= 0 && liking.quality == best.quality && liking.precision > best.precision)) {
            best = liking;
            choice = (int)i;
        }
    }
    return choice;
}
