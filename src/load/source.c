#include "load/source.h"

#include <errno.h>
#include <iconv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/field.h"
#include "base/text.h"
#include "load/witness.h"
#include "warehouse/uploads.h"

#define HEAD_SIZE (2 * MIB) /* the longest row that DuckDB reads */
#define CHUNK     (256 * KIB)

static gzFile open_source(const struct source *source, struct error *err)
{
    int fd = uploads_open(source->warehouse, &source->who->scope, source->path, err);
    if (fd < 0)
        return NULL;
    gzFile file = gzdopen(fd, "r");
    if (!file) {
        error_set_errno(err, errno, "could not read the upload");
        close(fd);
    }
    return file;
}

static bool read_more(gzFile file, struct buffer *bytes, size_t most, struct error *err)
{
    int length = gzread(file, buffer_reserve(bytes, most), (unsigned)most);
    bytes->length += (size_t)MAX(length, 0);
    int status;
    gzerror(file, &status);
    if (status == Z_ERRNO)
        return error_set_errno(err, errno, "could not read the upload");
    return status == Z_OK ||
           error_set(err, SQLSTATE_BAD_COPY_FORMAT, "the gzip file is damaged or cut short");
}

bool source_read_head(struct source *source, struct error *err)
{
    gzFile file = open_source(source, err);
    if (!file)
        return false;
    source->head.length = 0;
    bool ok = read_more(file, &source->head, HEAD_SIZE, err);
    source->is_whole = gzeof(file);
    source->is_gzipped = !gzdirect(file);
    gzclose(file);
    return ok;
}

/* Rewriting */

struct copy {
    iconv_t converter;
    const char *encoding;
    const char *delimiter;
    struct buffer raw, decoded, tidy;
    int64_t line;
    bool has_begun;

    enum {
        FIELD_START,
        UNQUOTED,
        QUOTED,
        QUOTE_IN_QUOTED
    } state;
    bool has_text; /* the row so far */
    size_t held_spaces;
    char previous;
};

static void tidy_byte(struct copy *copy, char byte)
{
    char previous = copy->previous;
    copy->previous = byte;
    if (copy->state == QUOTED) {
        copy->state = byte == '"' ? QUOTE_IN_QUOTED : QUOTED;
    } else if (byte == '\r' || byte == '\n') {
        if (byte == '\r' || previous != '\r')
            buffer_add_u8(&copy->tidy, '\n');
        copy->state = FIELD_START;
        copy->has_text = false;
        copy->held_spaces = 0;
        return;
    } else if (byte == ' ' && !copy->has_text && copy->held_spaces < CHUNK) {
        copy->held_spaces++;
        return;
    } else if (byte == '"') {
        copy->state = copy->state == UNQUOTED ? UNQUOTED : QUOTED;
    } else if (byte == copy->delimiter[0]) {
        copy->state = FIELD_START;
    } else if (byte != ' ') {
        copy->state = UNQUOTED;
    }
    for (; copy->held_spaces > 0; copy->held_spaces--)
        buffer_add_u8(&copy->tidy, ' ');
    buffer_add_u8(&copy->tidy, (uint8_t)byte);
    copy->has_text = true;
}

/* Leaves a character that is not whole yet in `raw`. */
static bool decode(struct copy *copy, bool is_last, struct error *err)
{
    char *in = copy->raw.data;
    size_t in_left = copy->raw.length;
    size_t room = 4 * in_left;
    copy->decoded.length = 0;
    char *out = buffer_reserve(&copy->decoded, room);
    bool ok = iconv(copy->converter, &in, &in_left, &out, &room) != (size_t)-1 ||
              (errno == EINVAL && !is_last);
    copy->decoded.length = (size_t)(out - copy->decoded.data);
    buffer_consume(&copy->raw, copy->raw.length - in_left);

    if (!copy->has_begun && text_after(buffer_text(&copy->decoded), BYTE_ORDER_MARK))
        buffer_consume(&copy->decoded, strlen(BYTE_ORDER_MARK));
    copy->has_begun = true;
    for (size_t i = 0; i < copy->decoded.length; i++)
        copy->line += copy->decoded.data[i] == '\n';
    if (ok)
        return true;
    error_set(err, SQLSTATE_INVALID_ENCODING, "line %" PRId64 " is not valid %s", copy->line,
              copy->encoding);
    return error_hint(err, ENCODING_HINT);
}

static bool copy_all(struct copy *copy, gzFile file, struct upload *upload, struct error *err)
{
    while (!gzeof(file)) {
        if (!read_more(file, &copy->raw, CHUNK, err) || !decode(copy, gzeof(file), err))
            return false;
        copy->tidy.length = 0;
        for (size_t i = 0; copy->delimiter && i < copy->decoded.length; i++)
            tidy_byte(copy, copy->decoded.data[i]);
        const struct buffer *out = copy->delimiter ? &copy->tidy : &copy->decoded;
        if (!upload_write(upload, out->data, out->length, err))
            return false;
    }
    return true;
}

bool source_rewrite(struct source *source, const char *encoding, const char *delimiter,
                    struct error *err)
{
    /* After a slash, iconv takes orders such as IGNORE. */
    struct copy copy = {iconv_open("UTF-8", strchr(encoding, '/') ? "?" : encoding), encoding,
                        delimiter, .line = 1};
    if ((intptr_t)copy.converter == -1)
        return error_set(err, SQLSTATE_INVALID_PARAMETER_VALUE, "unknown encoding \"%s\"",
                         encoding);

    gzFile file = open_source(source, err);
    struct upload *upload =
        file ? upload_begin(source->warehouse, source->who, "copy", 0, err) : NULL;
    json_auto_t *stored =
        upload && copy_all(&copy, file, upload, err) ? upload_finish(upload, err) : NULL;
    upload_free(upload);
    gzclose(file);
    iconv_close(copy.converter);
    buffer_free(&copy.raw);
    buffer_free(&copy.decoded);
    buffer_free(&copy.tidy);
    if (!stored)
        return false;
    free(source->path);
    source->path = text_copy(field_text(stored, "path"));
    return source_read_head(source, err);
}

/* Witnesses */

static bool store_bytes(const struct source *source, const struct buffer *bytes, char **path,
                        struct error *err)
{
    struct upload *upload = upload_begin(source->warehouse, source->who, "copy", 0, err);
    json_auto_t *stored = upload && upload_write(upload, bytes->data, bytes->length, err)
                              ? upload_finish(upload, err)
                              : NULL;
    upload_free(upload);
    *path = text_copy(field_text(stored, "path"));
    return stored != NULL;
}

bool source_store_witnesses(const struct source *source, char **path, struct error *err)
{
    gzFile file = open_source(source, err);
    struct witnesses *witnesses = witnesses_new();
    struct buffer text = {0};
    bool ok = file != NULL;
    bool may_have = true;
    while (ok && may_have && !gzeof(file)) {
        /* A record that is not whole yet is scanned again, so the text is doubled each time. */
        ok = read_more(file, &text, MAX(CHUNK, text.length), err);
        may_have = witnesses_take(witnesses, &text);
    }
    const struct buffer *found = may_have && text.length == 0 ? witnesses_finish(witnesses) : NULL;
    ok = ok && (!found || store_bytes(source, found, path, err));
    buffer_free(&text);
    witnesses_free(witnesses);
    gzclose(file);
    return ok;
}

void source_free(struct source *source)
{
    free(source->path);
    buffer_free(&source->head);
}
