/* pg/binary.h - binary input. It is turned into text, without loss, so that every value is then
 * checked and converted in one way. */
#ifndef BROOD_PG_BINARY_H
#define BROOD_PG_BINARY_H

#include "base/buffer.h"
#include "base/reader.h"

struct error;

/* Appends the text form of a value of the type `oid`, which may be an array. */
MUST_USE bool pg_binary_to_text(uint32_t oid, struct reader in, struct buffer *out,
                                struct error *err);

/* Appends bytes as the text form of a bytea. */
void pg_add_bytea(struct buffer *out, const char *bytes, size_t length);

#endif
