#include "crowd.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"

struct person {
    pthread_t thread;
    pthread_barrier_t *together;
    atomic_size_t *unfinished; /* of those who are timed */
    const struct backend *backend;
    const char *target;
    const json_t *sql;
    int64_t period;
    int64_t began, ended, rows, repeats;
    bool ok;
    struct error err;
};

static void run_statements(struct person *person)
{
    for (size_t i = 0; person->ok && i < json_array_size(person->sql); i++)
        person->ok = person->backend->run(json_string_value(json_array_get(person->sql, i)),
                                          &person->rows, &person->err);
}

static void keep_repeating(struct person *person)
{
    while (person->ok && *person->unfinished > 0) {
        run_statements(person);
        int64_t pause = person->began + ++person->repeats * person->period - clock_steady();
        usleep((useconds_t)MAX(pause, 0));
    }
}

static void *act(void *argument)
{
    struct person *person = argument;
    person->ok = person->backend->open(person->target, &person->err);
    pthread_barrier_wait(person->together);
    person->began = clock_steady();
    if (person->period) {
        keep_repeating(person);
    } else {
        run_statements(person);
        person->ended = clock_steady();
        --*person->unfinished;
    }
    pthread_barrier_wait(person->together);
    person->backend->close();
    return NULL;
}

bool crowd_run(const struct backend *backend, const char *target, const json_t *people,
               struct outcome *outcome, struct error *err)
{
    size_t count = json_array_size(people);
    struct person *crowd = memory_new(count, sizeof *crowd);
    atomic_size_t unfinished = 0;
    pthread_barrier_t together;
    pthread_barrier_init(&together, NULL, (unsigned)count);
    for (size_t i = 0; i < count; i++) {
        const json_t *wish = json_array_get(people, i);
        double period = json_number_value(json_object_get(wish, "period"));
        unfinished += period == 0;
        crowd[i] = (struct person){.together = &together,
                                   .unfinished = &unfinished,
                                   .period = (int64_t)(period * SECOND),
                                   .backend = backend,
                                   .target = field_text_or(wish, "target", target),
                                   .sql = json_object_get(wish, "sql")};
        if (pthread_create(&crowd[i].thread, NULL, act, &crowd[i]) != 0)
            abort();
    }

    bool ok = true;
    int64_t began = INT64_MAX, ended = 0;
    for (const struct person *person = crowd; person < crowd + count; person++) {
        pthread_join(person->thread, NULL);
        began = MIN(began, person->began);
        ended = MAX(ended, person->ended);
        outcome->rows += person->period ? 0 : person->rows;
        outcome->repeats += person->repeats;
        if (!person->ok)
            *err = person->err;
        ok &= person->ok;
    }
    json_array_append_new(outcome->seconds, json_real((double)(ended - began) / SECOND));
    pthread_barrier_destroy(&together);
    free(crowd);
    return ok;
}
