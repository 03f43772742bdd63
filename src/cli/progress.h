/* cli/progress.h - one line on standard error that shows a long step advancing. It appears only on
 * a terminal, and only once the step has lasted a moment. A client's calls update it. */
#ifndef BROOD_CLI_PROGRESS_H
#define BROOD_CLI_PROGRESS_H

#include <stdint.h>

#include "base/macros.h"

/* Ends the step before, if any. */
PRINTF_LIKE(1, 2) void progress_begin(const char *format, ...);

PRINTF_LIKE(1, 2) void progress_relabel(const char *format, ...);

/* In bytes. `total` is 0 if it is not known; with `done` 0 too, only the time is shown. */
void progress_update(uint64_t done, uint64_t total);

/* Erases the line. Call it before printing. */
void progress_end(void);

#endif
