#include "warehouse/instances.h"

bool instances_shut_down(struct call *call, struct error *err UNUSED)
{
    flocks_shut_down(call->warehouse->flocks, call->scope,
                     field_flag(call->arguments, "terminate"));
    return true;
}
