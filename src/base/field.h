/* base/field.h - reading a field of a JSON object. A NULL object, a missing key and a value of
 * another type all read as absent, so these are safe on anything that a peer sent. */
#ifndef BROOD_BASE_FIELD_H
#define BROOD_BASE_FIELD_H

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/id.h"

/* NULL if absent. The text belongs to the object. */
static inline const char *field_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline const char *field_text_or(const json_t *object, const char *key, const char *absent)
{
    const char *text = field_text(object, key);
    return text ? text : absent;
}

/* The text at `index` of an array, or NULL. */
static inline const char *field_item(const json_t *array, size_t index)
{
    return json_string_value(json_array_get(array, index));
}

/* 0 if absent. */
static inline int64_t field_integer(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

/* True for `true` and, as the catalog stores it, for a number other than 0. */
static inline bool field_flag(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key)) || field_integer(object, key) != 0;
}

static inline struct id field_id(const json_t *object, const char *key)
{
    return id_parse(field_text(object, key));
}

/* Whether the key is there and not null. */
static inline bool field_is_set(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return value && !json_is_null(value);
}

#endif
