/* Cancellation and timeouts. */
#include <sys/socket.h>

#include "base/clock.h"
#include "engine/engine.h"
#include "workspace/state.h"

/* DuckDB forgets an interrupt that comes just before a statement starts, so it is repeated. */
#define INTERRUPT_PERIOD (5 * MILLISECOND)

void watch_set_alarm(int64_t at)
{
    if (at < workspace.alarm_at) {
        workspace.alarm_at = at;
        pthread_cond_signal(&workspace.alarm);
    }
}

void guest_doze(struct guest *guest, int64_t deadline)
{
    struct timespec until = clock_timespec(deadline);
    if (!guest->troubled)
        sem_clockwait(&guest->bell, CLOCK_MONOTONIC, &until);
}

void guest_wake(struct guest *guest)
{
    sem_post(&guest->bell);
}

static void trouble(struct guest *guest)
{
    guest->troubled = true;
    guest_wake(guest);
}

static void stop_visit(struct guest *guest, const struct error *why)
{
    if (!guest->visiting || in_force(&guest->stop))
        return;
    guest->stop = *why;
    trouble(guest);
    watch_set_alarm(0);
    workspace_announce();
}

void guest_doom(struct guest *guest, const struct error *why)
{
    if (!in_force(&guest->doom))
        guest->doom = *why;
    trouble(guest);
    stop_visit(guest, why);
}

/* Returns when to look at the guest again. */
static int64_t watch_guest(struct guest *guest, int64_t now)
{
    if (guest->deadline && guest->deadline <= now) {
        struct error why;
        error_set(&why, SQLSTATE_QUERY_CANCELED, "canceling statement due to statement timeout");
        stop_visit(guest, &why);
    }
    if (!in_force(&guest->stop))
        return guest->deadline ? guest->deadline : FOR_EVER;
    if (guest->running)
        connection_interrupt(guest->connection);
    return now + INTERRUPT_PERIOD;
}

void workspace_watch(void)
{
    workspace_lock();
    for (;;) {
        int64_t now = clock_steady();
        int64_t next = FOR_EVER;
        for (struct guest *guest = workspace.guests; guest; guest = guest->hh.next) {
            int64_t again = watch_guest(guest, now);
            next = MIN(next, again);
        }
        workspace.alarm_at = next;
        clock_wait(&workspace.alarm, &workspace.mutex, next);
    }
}

static struct guest *find_guest(int32_t process_id)
{
    struct guest *guest;
    HASH_FIND(hh, workspace.guests, &process_id, sizeof process_id, guest);
    return guest;
}

void workspace_cancel(int32_t process_id, const struct error *why)
{
    workspace_lock();
    struct guest *guest = find_guest(process_id);
    if (guest)
        stop_visit(guest, why);
    workspace_unlock();
}

void workspace_end_session(int32_t process_id)
{
    workspace_lock();
    struct guest *guest = find_guest(process_id);
    if (guest) {
        struct error why;
        error_set(&why, SQLSTATE_ADMIN_SHUTDOWN, "the session has ended");
        guest->ended = true;
        shutdown(guest->fd, SHUT_RDWR);
        guest_doom(guest, &why);
    }
    workspace_unlock();
}
