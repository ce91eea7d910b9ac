/* The faults that are the same on both engines. */
#include "tests/store/ledger/faults.h"

#include <signal.h>

#include "tests/store/ledger/parcels.h"

bool revive_dead_job(const saboteur *self)
{
    const int64_t id = sql_integer("SELECT id FROM horae_jobs WHERE state = 'dead'");
    if (id == 0)
        return true;
    assert_mentions(sql_text("SELECT reason || ', with error ' || last_error FROM horae_jobs "
                             "WHERE id = %" PRId64,
                             id),
                    "times in a row");
    note_revival(self->store, (uint64_t)id);
    horae_store_retry(self->store, (uint64_t)id);
    return true;
}

static void freeze(saboteur *self, int index)
{
    replica_signal(index, SIGSTOP);
    outlast_lease(self);
    replica_signal(index, SIGCONT);
}

static void end_and_replace(saboteur *self, int index, void (*end)(int index))
{
    if (index == self->spared) {
        freeze(self, index);
    } else {
        end(index);
        replica_start(index);
    }
}

static void kill_holder(saboteur *self)
{
    end_and_replace(self, self->holder, replica_kill);
}

static void kill_all(saboteur *self)
{
    for (int i = 0; i < REPLICAS; i++)
        end_and_replace(self, i, replica_kill);
}

static void dismiss_any(saboteur *self)
{
    end_and_replace(self, (int)roll(&self->dice, REPLICAS), replica_dismiss);
}

static void freeze_holder(saboteur *self)
{
    freeze(self, self->holder);
}

void spring_trap(saboteur *self, bool kills)
{
    int caught;
    assert_eventually((caught = fleet_check()) >= 0);
    if (kills)
        end_and_replace(self, caught, replica_kill);
    else
        freeze(self, caught);
}

static void kill_in_handlers(saboteur *self)
{
    for (trap place = IN_CRON; place <= AFTER_COMMIT; place++) {
        books->trap = place;
        spring_trap(self, true);
    }
}

static void freeze_in_handler(saboteur *self)
{
    books->trap = IN_CRON + (trap)roll(&self->dice, 3);
    spring_trap(self, false);
}

/* As a step of the database's clock would. The holder does not know, so only the fence stops it. */
static void end_lease_early(saboteur *self)
{
    for (int i = 0; i < 3; i++) {
        const int64_t rank = books->newest_rank;
        await(books->newest_rank > rank ||
              (sql("UPDATE horae_jobs SET due = 1 WHERE kind = 'vigil' AND state = 'running' "
                   "AND fence %% %d = %" PRId64,
                   1 << FENCE_BITS, rank % (1 << FENCE_BITS)),
               !revive_dead_job(self)));
    }
}

const fault common_faults[] = {
    {"kill the holder", kill_holder},
    {"kill all", kill_all},
    {"kill one at each place in a handler", kill_in_handlers},
    {"close one", dismiss_any},
    {"freeze the holder", freeze_holder},
    {"freeze one in a handler", freeze_in_handler},
    {"end the lease early", end_lease_early},
    {0},
};
