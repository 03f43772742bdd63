#include "crowd.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/field.h"
#include "base/memory.h"

struct person {
    pthread_t thread;
    pthread_barrier_t *together;
    const struct backend *backend;
    const char *target;
    const json_t *sql;
    int64_t began, ended, rows;
    bool ok;
    struct error err;
};

static void *act(void *argument)
{
    struct person *person = argument;
    person->ok = person->backend->open(person->target, &person->err);
    pthread_barrier_wait(person->together);
    person->began = clock_steady();
    for (size_t i = 0; person->ok && i < json_array_size(person->sql); i++)
        person->ok = person->backend->run(json_string_value(json_array_get(person->sql, i)),
                                          &person->rows, &person->err);
    person->ended = clock_steady();
    pthread_barrier_wait(person->together);
    person->backend->close();
    return NULL;
}

bool crowd_run(const struct backend *backend, const char *target, const json_t *people,
               json_t *seconds, int64_t *rows, struct error *err)
{
    size_t count = json_array_size(people);
    struct person *crowd = memory_new(count, sizeof *crowd);
    pthread_barrier_t together;
    pthread_barrier_init(&together, NULL, (unsigned)count);
    for (size_t i = 0; i < count; i++) {
        const json_t *wish = json_array_get(people, i);
        crowd[i] = (struct person){.together = &together,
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
        *rows += person->rows;
        if (!person->ok)
            *err = person->err;
        ok &= person->ok;
    }
    json_array_append_new(seconds, json_real((double)(ended - began) / SECOND));
    pthread_barrier_destroy(&together);
    free(crowd);
    return ok;
}
