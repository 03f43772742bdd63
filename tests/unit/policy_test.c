/* Where the users of a flock are put, as they come and go and as nodes join. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/macros.h"
#include "flock/policy.h"

#define MOST_NODES 12

struct model {
    struct place places[FLOCK_MOST_SLOTS];
    size_t size;
    size_t nodes;
};

static size_t arrive(struct model *model)
{
    struct choice_of_place choice = policy_choose(model->places, model->size, model->nodes);
    assert_in_range(choice.slot, 0, model->size - 1);
    assert_in_range(choice.node, 0, model->nodes - 1);
    struct place *place = &model->places[choice.slot];
    assert_true(place->users == 0 || place->node == choice.node);
    *place = (struct place){true, choice.node, place->seats + 1, place->users + 1};
    return choice.slot;
}

static void leave(struct model *model, size_t slot)
{
    model->places[slot].seats--;
    model->places[slot].users--;
}

/* How many more ducklings the fullest node has than the emptiest. */
static size_t unevenness(const struct model *model)
{
    size_t counts[MOST_NODES] = {0};
    for (size_t i = 0; i < model->size; i++)
        counts[model->places[i].node] += model->places[i].runs;
    size_t least = model->size, most = 0;
    for (size_t node = 0; node < model->nodes; node++) {
        least = MIN(least, counts[node]);
        most = MAX(most, counts[node]);
    }
    return most - least;
}

static void test_a_flock_fills_evenly_and_then_takes_turns(void **state UNUSED)
{
    for (size_t nodes = 1; nodes <= MOST_NODES; nodes++) {
        for (size_t size = 1; size <= FLOCK_MOST_SLOTS; size++) {
            struct model model = {.size = size, .nodes = nodes};
            for (size_t user = 0; user < 3 * size; user++) {
                assert_int_equal(model.places[arrive(&model)].users, user / size + 1);
                assert_in_range(unevenness(&model), 0, 1);
            }
        }
    }
}

static void test_of_idle_replicas_the_one_on_the_quietest_node_is_taken(void **state UNUSED)
{
    struct model model = {{{true, 0, 0, 0}, {true, 0, 0, 0}, {true, 1, 0, 0}}, 16, 2};
    assert_int_equal(arrive(&model), 0);
    assert_int_equal(arrive(&model), 2);
    assert_int_equal(arrive(&model), 1);
}

/* No replica is ever idle by chance here, since each has several sessions. */
static void test_a_busy_flock_spreads_to_nodes_that_join(void **state UNUSED)
{
    for (unsigned seed = 1; seed <= 100; seed++) {
        unsigned random = seed;
        struct model model = {.size = 1 + (size_t)rand_r(&random) % FLOCK_MOST_SLOTS,
                              .nodes = 1 + (size_t)rand_r(&random) % 3};
        size_t sessions[4 * FLOCK_MOST_SLOTS];
        size_t count = 4 * model.size;
        for (size_t i = 0; i < count; i++)
            sessions[i] = arrive(&model);

        model.nodes += 1 + (size_t)rand_r(&random) % (MOST_NODES - 3);
        for (size_t turn = 0; turn < 20 * count; turn++) {
            size_t *session = &sessions[(size_t)rand_r(&random) % count];
            leave(&model, *session);
            *session = arrive(&model);
        }
        assert_in_range(unevenness(&model), 0, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_flock_fills_evenly_and_then_takes_turns),
        cmocka_unit_test(test_of_idle_replicas_the_one_on_the_quietest_node_is_taken),
        cmocka_unit_test(test_a_busy_flock_spreads_to_nodes_that_join),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
