#include "cli/progress.h"

#include <stdio.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/output.h"
#include "cli/terminal.h"

#define FIRST_DRAW (300 * MILLISECOND)
#define NEXT_DRAW  (100 * MILLISECOND)
#define BAR_WIDTH  20

static struct {
    bool active;
    bool drawn;
    char label[40];
    int64_t started;
    int64_t next_draw;
} step;

void progress_begin(const char *format, ...)
{
    progress_end();
    va_list arguments;
    va_start(arguments, format);
    text_vwrite(step.label, sizeof step.label, format, arguments);
    va_end(arguments);
    step.active = isatty(STDERR_FILENO);
    step.started = clock_steady();
    step.next_draw = step.started + FIRST_DRAW;
}

void progress_relabel(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vwrite(step.label, sizeof step.label, format, arguments);
    va_end(arguments);
}

void progress_update(uint64_t done, uint64_t total)
{
    int64_t now = clock_steady();
    if (!step.active || now < step.next_draw)
        return;
    step.next_draw = now + NEXT_DRAW;
    step.drawn = true;

    struct buffer line = {0};
    terminal_add_text(&line, step.label, strlen(step.label), SIZE_MAX);
    if (total > 0) {
        double share = (double)MIN(done, total) / (double)total;
        buffer_printf(&line, " [%-*.*s] %3.0f%%", BAR_WIDTH, (int)(share * BAR_WIDTH),
                      "====================", share * 100);
    }
    if (done > 0)
        buffer_printf(&line, " %s", output_size(done).text);
    fprintf(stderr, "\r%s %ds" ERASE_LINE, buffer_text(&line),
            (int)((now - step.started) / SECOND));
    buffer_free(&line);
}

void progress_end(void)
{
    if (step.drawn)
        fputs("\r" ERASE_LINE, stderr);
    step.active = step.drawn = false;
}
