/* Tasks spread at random over strands. */
#include "contender.h"

#include <stdatomic.h>
#include <stdlib.h>

static unsigned strands;
static uint32_t *sent, *ran; /* for each strand; only the strand's order guards `ran` */
static _Alignas(128) _Atomic int64_t left;
static sem_t all_ran;

void strand_task_ran(unsigned strand, uint32_t number)
{
    require(ran[strand]++ == number, "each strand's tasks ran in order");
    if (atomic_fetch_sub(&left, 1) == 1)
        sem_post(&all_ran);
}

static void spread_batch(int64_t operations)
{
    static uint32_t random = 1;
    require(atomic_exchange(&left, operations) == 0, "every task ran once");
    for (int64_t i = 0; i < operations; i++) {
        random = random * 1664525U + 1013904223U;
        const unsigned strand = (random >> 8) % strands;
        strand_execute(strand, sent[strand]++);
    }
    contender_await(&all_ran);
}

static void spread(void)
{
    strands = (unsigned)param("strands");
    sent = calloc(strands, sizeof *sent);
    ran = calloc(strands, sizeof *ran);
    require(sent && ran, "there is memory");
    sem_init(&all_ran, 0, 0);
    pool_start((unsigned)param("workers"));
    strands_start(strands);
    report_cost(measure(spread_batch));
}

const program strand_programs[] = {
    {"strands", spread},
    {NULL, NULL},
};
