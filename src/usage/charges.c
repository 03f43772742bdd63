/* The CPU time of tokens that have a limit. A report is answered from memory. Each save adds what
 * is new to the table, and reads back what other nodes have added. */
#include <uthash.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/memory.h"
#include "ipc/query_record.h"
#include "usage/allowance.h"
#include "usage/internal.h"

/* The account too, so that a duckling can charge only its own tokens. */
struct payer {
    struct id account_id;
    struct id token_id;
};

struct limited {
    struct payer payer;
    struct allowance known;
    struct allowance unsaved;
    UT_hash_handle hh;
};

/* Needs the mutex. */
static struct limited *find_or_add(struct usage *usage, const struct payer *payer)
{
    struct limited *limited;
    HASH_FIND(hh, usage->limited, payer, sizeof *payer, limited);
    if (!limited) {
        limited = memory_new(1, sizeof *limited);
        limited->payer = *payer;
        HASH_ADD(hh, usage->limited, payer, sizeof *payer, limited);
    }
    return limited;
}

/* Returns how long the token must do without. */
static int64_t charge(struct usage *usage, const struct payer *payer, int64_t cpu_time,
                      int64_t limit)
{
    int64_t now = clock_wall();
    pthread_mutex_lock(&usage->mutex);
    struct limited *limited = find_or_add(usage, payer);
    allowance_charge(&limited->known, cpu_time, now);
    allowance_charge(&limited->unsaved, cpu_time, now);
    int64_t wait = allowance_wait(&limited->known, limit, now);
    pthread_mutex_unlock(&usage->mutex);
    return wait;
}

json_t *charges_take(struct usage *usage, const struct id *account_id, json_t *charges)
{
    json_t *exhausted = json_object();
    const char *token;
    const json_t *each;
    json_object_foreach (charges, token, each) {
        int64_t wait = charge(usage, &(struct payer){*account_id, id_parse(token)},
                              field_integer(each, "cpu"), field_integer(each, "limit"));
        if (wait > 0)
            json_object_set_new(exhausted, token, json_integer(wait));
    }
    return exhausted;
}

/* If the table cannot be read, what this node knows has to do. */
static void read_back(struct usage *usage, const struct payer *payer)
{
    struct catalog *saved = catalog_borrow(usage->saved);
    const json_t *rows = catalog_rows(
        saved, "SELECT minute, cpu_time FROM charges WHERE account_id = $1 AND token_id = $2", "ii",
        &payer->account_id, &payer->token_id);
    pthread_mutex_lock(&usage->mutex);
    struct limited *limited = find_or_add(usage, payer);
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row)
        allowance_raise(&limited->known, field_integer(row, "minute"),
                        field_integer(row, "cpu_time"));
    pthread_mutex_unlock(&usage->mutex);
    catalog_return(saved);
}

bool usage_check_token(struct usage *usage, const struct id *account_id, const struct id *token_id,
                       int64_t limit, struct error *err)
{
    struct payer payer = {*account_id, *token_id};
    read_back(usage, &payer);
    int64_t wait = charge(usage, &payer, 0, limit);
    return wait == 0 || query_record_refuse_cpu(limit, wait, err);
}

static void save_one(struct usage *usage, const struct limited *limited)
{
    struct catalog *saved = catalog_borrow(usage->saved);
    for (int64_t ago = 0; ago < ALLOWANCE_MINUTES; ago++) {
        int64_t minute = limited->unsaved.minute - ago;
        int64_t cpu_time = limited->unsaved.used[minute % ALLOWANCE_MINUTES];
        if (cpu_time > 0)
            catalog_run(saved,
                        "INSERT INTO charges VALUES ($1, $2, $3, $4) "
                        "ON CONFLICT (account_id, token_id, minute) "
                        "DO UPDATE SET cpu_time = charges.cpu_time + $4",
                        "iiII", &limited->payer.account_id, &limited->payer.token_id, minute,
                        cpu_time);
    }
    catalog_return(saved);
    read_back(usage, &limited->payer);
}

void charges_save(struct usage *usage)
{
    struct buffer copies = {0};
    int64_t now = clock_wall();
    pthread_mutex_lock(&usage->mutex);
    for (struct limited *each = usage->limited; each; each = each->hh.next) {
        if (allowance_wait(&each->unsaved, 1, now) > 0) {
            buffer_add(&copies, each, sizeof *each);
            each->unsaved = (struct allowance){0};
        }
    }
    pthread_mutex_unlock(&usage->mutex);
    for (size_t at = 0; at < copies.length; at += sizeof(struct limited))
        save_one(usage, (const struct limited *)(copies.data + at));
    buffer_free(&copies);
}

void charges_forget(struct usage *usage, int64_t now)
{
    struct limited *limited, *next;
    pthread_mutex_lock(&usage->mutex);
    HASH_ITER (hh, usage->limited, limited, next) {
        if (allowance_wait(&limited->known, 1, now) == 0) {
            HASH_DEL(usage->limited, limited); /* NOLINT: the analyzer loses track of the list */
            free(limited);
        }
    }
    pthread_mutex_unlock(&usage->mutex);
}
