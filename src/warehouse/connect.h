/* warehouse/connect.h - the side of warehouse_connect() that other nodes call. */
#ifndef BROOD_WAREHOUSE_CONNECT_H
#define BROOD_WAREHOUSE_CONNECT_H

#include "warehouse/internal.h"

/* Before the cluster is joined. */
void connect_serve(struct warehouse *warehouse);

#endif
