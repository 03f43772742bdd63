/* warehouse/nodes.h - the members of a cluster, as its operator sees them. */
#ifndef BROOD_WAREHOUSE_NODES_H
#define BROOD_WAREHOUSE_NODES_H

#include "warehouse/call.h"

/* From the catalog alone, so it answers while a node does not. One machine has none. */
bool nodes_list(struct call *call, struct error *err);

#endif
