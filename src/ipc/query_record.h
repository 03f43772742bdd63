/* ipc/query_record.h - one run of a statement, as a duckling reports it. A duckling writes one on
 * the path of every statement, so these are plain bytes and not JSON. No I/O. */
#ifndef BROOD_IPC_QUERY_RECORD_H
#define BROOD_IPC_QUERY_RECORD_H

#include "base/buffer.h"
#include "base/id.h"
#include "base/reader.h"

struct error;

#define RECORD_MOST_TEXT  4096 /* bytes of each text; the rest is cut */
#define RECORDS_MOST_SIZE MIB  /* of one report */

/* Texts are borrowed, and never NULL. */
struct query_record {
    struct id connection_id;
    int32_t process_id;
    bool is_running;
    bool cache_hit;
    int64_t number; /* within its connection, from 1 */
    int64_t started_at;
    int64_t elapsed;
    int64_t waited; /* for turns */
    int64_t cpu_time;
    int64_t bytes_in;
    int64_t bytes_out;
    const char *sql;
    const char *tag;
    const char *sqlstate; /* empty unless it failed */
    const char *message;
    const char *application;
    const char *session_name;
};

void query_record_encode(const struct query_record *record, struct buffer *out);

/* Takes the next record, which may be hostile. Its texts are UTF-8, and point into the input. */
MUST_USE bool query_record_decode(struct reader *reader, struct query_record *record);

/* What a token is told that may use `limit` of CPU time in an hour, and must do without for
 * `wait`. Returns false. */
bool query_record_refuse_cpu(int64_t limit, int64_t wait, struct error *err);

#endif
