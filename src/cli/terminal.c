#include "cli/terminal.h"

#include <wchar.h>

#include "base/buffer.h"
#include "base/text.h"

/* One character, as it is shown. */
struct glyph {
    char text[12];
    size_t width;
    size_t taken; /* bytes of the input */
};

static bool changes_direction(wchar_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

static bool is_plain(char byte)
{
    return byte >= ' ' && byte <= '~';
}

static struct glyph next_glyph(const char *text, size_t length)
{
    unsigned char byte = (unsigned char)text[0];
    struct glyph glyph = {.text = {text[0]}, .width = 1, .taken = 1};
    if (is_plain(text[0]))
        return glyph;

    wchar_t character;
    size_t size = mbrtowc(&character, text, length, &(mbstate_t){0});
    if (byte == '\n' || byte == '\r' || byte == '\t') {
        text_write(glyph.text, sizeof glyph.text,
                   byte == '\n'   ? "\\n"
                   : byte == '\r' ? "\\r"
                                  : "\\t");
    } else if (size <= 1 || size > 4) {
        text_write(glyph.text, sizeof glyph.text, "\\x%02x", byte);
    } else if (wcwidth(character) < 0 || changes_direction(character)) {
        text_write(glyph.text, sizeof glyph.text, "\\u%04x", (unsigned)character);
        glyph.taken = size;
    } else {
        memcpy(glyph.text, text, size);
        glyph.width = (size_t)wcwidth(character);
        glyph.taken = size;
        return glyph;
    }
    glyph.width = strlen(glyph.text);
    return glyph;
}

size_t terminal_add_text(struct buffer *out, const char *text, size_t length, size_t most)
{
    /* Most text is plain throughout, and is copied in one piece. */
    size_t width = 0;
    while (width < length && width + 1 < most && is_plain(text[width]))
        width++;
    if (out)
        buffer_add(out, text, width);
    text += width;
    length -= width;

    while (length > 0) {
        struct glyph glyph = next_glyph(text, length);
        bool needs_ellipsis = glyph.taken < length;
        if (width + glyph.width + needs_ellipsis > most)
            glyph = (struct glyph){"…", 1, length};
        if (out)
            buffer_add_text(out, glyph.text);
        width += glyph.width;
        text += glyph.taken;
        length -= glyph.taken;
    }
    return width;
}

void terminal_print_lines(FILE *out, const char *text)
{
    struct buffer shown = {0};
    for (const char *line = text; line; line = text_after(strchrnul(line, '\n'), "\n")) {
        terminal_add_text(&shown, line, strcspn(line, "\n"), SIZE_MAX);
        buffer_add_u8(&shown, '\n');
    }
    fputs(buffer_text(&shown), out);
    buffer_free(&shown);
}
