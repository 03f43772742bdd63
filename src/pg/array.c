#include "pg/array.h"

#include "pg/scan.h"

static enum pg_array_step take_quoted(struct reader *text, struct buffer *element)
{
    while (!scan_accept(text, '"')) {
        scan_accept(text, '\\');
        if (!text->left)
            return ARRAY_MALFORMED;
        buffer_add_u8(element, reader_u8(text));
    }
    return ARRAY_ELEMENT;
}

static enum pg_array_step take_bare(struct reader *text, struct buffer *element)
{
    bool any_escaped = false;
    size_t kept = 0; /* space at the end does not count */
    while (scan_peek(text) != ',' && scan_peek(text) != '}') {
        bool escaped = scan_accept(text, '\\');
        char byte = (char)reader_u8(text);
        if (text->failed || (!escaped && (byte == '"' || byte == '{')))
            return ARRAY_MALFORMED;
        buffer_add(element, &byte, 1);
        any_escaped |= escaped;
        kept = escaped || !is_space(byte) ? element->length : kept;
    }
    element->length = kept;
    if (kept == 0)
        return ARRAY_MALFORMED;
    return !any_escaped && scan_is(reader_of(element->data, kept), "NULL") ? ARRAY_NULL
                                                                           : ARRAY_ELEMENT;
}

enum pg_array_step pg_array_next(struct pg_array *array)
{
    struct reader *text = &array->text;
    scan_while(text, is_space);
    if (array->depth == 0 && array->after_item)
        return text->left ? ARRAY_MALFORMED : ARRAY_END;
    if (array->depth > 0 && scan_accept(text, '}')) {
        array->depth--;
        array->after_item = true;
        return ARRAY_CLOSE;
    }
    if (array->after_item && !scan_accept(text, ','))
        return ARRAY_MALFORMED;

    scan_while(text, is_space);
    array->after_item = !scan_accept(text, '{');
    if (!array->after_item) {
        array->depth++;
        return ARRAY_OPEN;
    }
    if (array->depth == 0)
        return ARRAY_MALFORMED;
    array->element.length = 0;
    return scan_accept(text, '"') ? take_quoted(text, &array->element)
                                  : take_bare(text, &array->element);
}
