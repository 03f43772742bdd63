#include "pg/shortest.h"

#include <dragonbox/dragonbox.h>

/* Postgres never prints digits that lie exactly halfway between two floats, so that they read back
 * the same under any tie rule. Assuming the rule that rounds away from this value does that. */
template <typename Float> static shortest shortest_of(Float value)
{
    namespace box = jkj::dragonbox;
    namespace tie = box::policy::decimal_to_binary_rounding;
    auto decimal = box::float_bits<Float>(value).has_even_significand_bits()
                       ? box::to_decimal(value, tie::nearest_to_odd)
                       : box::to_decimal(value, tie::nearest_to_even);
    return {decimal.significand, decimal.exponent};
}

shortest shortest_of_float(float value)
{
    return shortest_of(value);
}

shortest shortest_of_double(double value)
{
    return shortest_of(value);
}
