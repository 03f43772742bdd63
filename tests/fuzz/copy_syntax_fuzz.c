/* What follows COPY in a statement. Whatever is accepted has one subject and a usable style. */
#include <stdlib.h>

#include "base/error.h"
#include "session/copy_syntax.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct lexer text = lexer_of((const char *)data, size);
    struct copy copy;
    struct error err;
    if (memchr(data, '\0', size) || !copy_names_client(text))
        return 0;
    if (copy_parse(text, &copy, &err)) {
        const struct pg_copy_style *style = &copy.plan.style;
        if (!copy.plan.table == !copy.query.next || strchr(style->null, style->delimiter) ||
            strlen(style->null) != style->null_length)
            abort();
    }
    copy_clear(&copy);
    return 0;
}
