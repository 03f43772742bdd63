/* pg/shortest.h - the fewest decimal digits that identify a float, by Dragonbox. */
#ifndef BROOD_PG_SHORTEST_H
#define BROOD_PG_SHORTEST_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct shortest {
    uint64_t digits; /* without trailing zeros */
    int exponent;    /* of ten */
};

/* The value must be finite and not zero. Its sign is ignored. */
struct shortest shortest_of_float(float value);
struct shortest shortest_of_double(double value);

#ifdef __cplusplus
}
#endif

#endif
