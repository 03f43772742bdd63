/* cluster/line.h - TLS connections between nodes. Each end proves that it has a key, and the caller
 * judges whose that is. A line carries one frame and its answer at a time, or becomes a stream.
 *
 * Calls block. A line is for one thread at a time, and the set of them for any. */
#ifndef BROOD_CLUSTER_LINE_H
#define BROOD_CLUSTER_LINE_H

#include "ipc/frame.h"

struct line;
struct lines;

/* Makes a key, which lasts as long as the set. `timeout` is how long a peer may be silent. */
MUST_USE struct lines *lines_new(int64_t timeout, struct error *err);

/* Every line must have been closed or kept. Accepts NULL. */
void lines_free(struct lines *lines);

const char *lines_key(const struct lines *lines);

/* Fails the lines whose peer is silent, and those whose key is not `wanted`. With NULL, all. */
void lines_cut(struct lines *lines, bool (*wanted)(void *context, const char *key), void *context);

/* A kept line or a new one. Fails with 08006, also if the peer has another key. */
MUST_USE struct line *line_dial(struct lines *lines, const char *address, const char *key,
                                struct error *err);

/* Takes `fd`, a non-blocking socket. NULL if the handshake fails. */
MUST_USE struct line *line_accept(struct lines *lines, int fd);

/* The peer's. */
const char *line_key(const struct line *line);

/* After a failure the line is good for nothing. A frame's descriptor does not travel. */
MUST_USE bool line_send(struct line *line, const struct frame *frame);
MUST_USE bool line_receive(struct line *line, struct frame *frame);

/* Carries bytes both ways between the line and the socket `fd` (borrowed), until one of them ends
 * or `may_go_on` says no. */
void line_splice(struct line *line, int fd, bool (*may_go_on)(void *context), void *context);

/* Leaves a dialled line for the next line_dial(). */
void line_keep(struct line *line);

/* Accepts NULL. */
void line_close(struct line *line);

#endif
