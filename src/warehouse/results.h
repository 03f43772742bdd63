/* warehouse/results.h - the result cache that the ducklings of a scope share. They make the keys
 * and the values; the gateway keeps scopes apart, and lets one duckling at a time make a value.
 * Safe from any thread. */
#ifndef BROOD_WAREHOUSE_RESULTS_H
#define BROOD_WAREHOUSE_RESULTS_H

#include "flock/duckling.h"

struct results;

MUST_USE struct results *results_new(size_t budget);

/* Every duckling must have died. Accepts NULL. */
void results_free(struct results *results);

/* Answers the request `find_result`, whose blob is a key. If the reply is {found: true}, its blob
 * is the value. If it is {make: true}, the duckling must send `file_result`. Otherwise the value
 * is being made, and the duckling gets the notice `result_filed` when it should ask again. */
MUST_USE bool results_find(struct results *results, struct duckling *duckling,
                           const struct message *request, struct message *reply, struct error *err);

/* Takes the notice `file_result`: {key_length, made}, with the key and then the value as its blob.
 */
MUST_USE bool results_file(struct results *results, struct duckling *duckling,
                           const struct message *request, struct error *err);

/* Lets others make what a dead duckling was making. */
void results_forget_maker(struct results *results, struct duckling *duckling);

#endif
