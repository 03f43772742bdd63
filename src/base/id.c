#include "base/id.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char layout[] = "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx";
static const char digits[] = "0123456789abcdef";

void random_bytes(void *out, size_t length)
{
    if (getentropy(out, length) != 0)
        abort();
}

struct id id_new(void)
{
    uint8_t noise[ID_LENGTH];
    random_bytes(noise, sizeof noise);

    struct id id;
    memcpy(id.text, layout, sizeof layout);
    for (size_t i = 0; i < ID_LENGTH; i++) {
        if (layout[i] == 'x')
            id.text[i] = digits[noise[i] % 16];
        else if (layout[i] == 'y')
            id.text[i] = digits[8 + noise[i] % 4];
    }
    return id;
}

struct id id_parse(const char *text)
{
    struct id id = {0};
    if (!text || strlen(text) != ID_LENGTH)
        return id;
    for (size_t i = 0; i < ID_LENGTH; i++) {
        if (layout[i] == '-' ? text[i] != '-' : !strchr(digits, text[i]))
            return id;
    }
    memcpy(id.text, text, ID_LENGTH);
    return id;
}

bool id_is_set(const struct id *id)
{
    return id->text[0] != '\0';
}

bool id_equal(const struct id *left, const struct id *right)
{
    return strcmp(left->text, right->text) == 0;
}
