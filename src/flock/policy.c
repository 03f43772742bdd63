#include "flock/policy.h"

#include "base/memory.h"

struct candidate {
    struct place place;
    bool is_leaving; /* for `place.node`, once it has no user */
    size_t crowd;    /* the flock's sessions on that node */
};

struct tally {
    size_t ducklings;
    size_t seats;
};

/* Fewest sessions first, since a hint may long outlast its last; then fewest users; then one that
 * is already running; then the quietest node. */
static bool is_better(const struct candidate *one, const struct candidate *best)
{
    if (!best)
        return true;
    if (one->place.seats != best->place.seats)
        return one->place.seats < best->place.seats;
    if (one->place.users != best->place.users)
        return one->place.users < best->place.users;
    if (one->place.runs != best->place.runs)
        return one->place.runs;
    if (one->crowd != best->crowd)
        return one->crowd < best->crowd;
    return best->is_leaving && !one->is_leaving;
}

static size_t emptiest(const struct tally *tallies, size_t nodes)
{
    size_t found = 0;
    for (size_t node = 1; node < nodes; node++) {
        const struct tally *one = &tallies[node], *best = &tallies[found];
        if (one->ducklings < best->ducklings ||
            (one->ducklings == best->ducklings && one->seats < best->seats))
            found = node;
    }
    return found;
}

/* The least used duckling of the fullest node. */
static struct candidate *most_dispensable(struct candidate *all, size_t size,
                                          const struct tally *tallies)
{
    struct candidate *found = NULL;
    for (struct candidate *one = all; one < all + size; one++) {
        if (!one->place.runs || one->is_leaving)
            continue;
        size_t has = tallies[one->place.node].ducklings;
        size_t most = found ? tallies[found->place.node].ducklings : 0;
        if (has > most || (has == most && is_better(one, found)))
            found = one;
    }
    return found;
}

/* Marks the ducklings that must move for no node to have two more than another. */
static void even_out(struct candidate *all, size_t size, struct tally *tallies, size_t nodes)
{
    struct candidate *surplus;
    while ((surplus = most_dispensable(all, size, tallies))) {
        size_t to = emptiest(tallies, nodes);
        if (tallies[surplus->place.node].ducklings < tallies[to].ducklings + 2)
            break;
        tallies[surplus->place.node].ducklings--;
        tallies[to].ducklings++;
        surplus->place.node = to;
        surplus->is_leaving = true;
    }
}

struct choice_of_place policy_choose(const struct place *places, size_t size, size_t nodes)
{
    struct candidate all[FLOCK_MOST_SLOTS];
    struct tally *tallies = memory_new(nodes, sizeof *tallies);
    for (size_t i = 0; i < size; i++) {
        all[i] = (struct candidate){.place = places[i]};
        if (places[i].runs) {
            tallies[places[i].node].ducklings++;
            tallies[places[i].node].seats += places[i].seats;
        }
    }
    size_t home_of_new = emptiest(tallies, nodes);
    even_out(all, size, tallies, nodes);

    /* No session is ended to move a duckling. It gets no new user instead, and so runs out. */
    const struct candidate *best = NULL;
    for (struct candidate *one = all; one < all + size; one++) {
        if (!one->place.runs)
            one->place.node = home_of_new;
        one->crowd = tallies[one->place.node].seats;
        if (!(one->is_leaving && one->place.users > 0) && is_better(one, best))
            best = one;
    }
    free(tallies);
    return (struct choice_of_place){(size_t)(best - all), best->place.node};
}
