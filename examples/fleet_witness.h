/* The parts of the fleet.c demo that are not the service: its customers and hosts, the crash, and
 * the checks. None of this uses the store.
 *
 * Handlers record their runs in memory that all the processes share, and the verdicts are worked
 * out from those notes. The memory has no lock, because a killed process would never release it. */
#ifndef EXAMPLES_FLEET_WITNESS_H
#define EXAMPLES_FLEET_WITNESS_H

#include <horae/clock.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* ---- the workload ---- */

enum { REPLICAS = 3, HOSTS = 3, CUSTOMERS = 18, EACH = 20, WEBHOOKS = CUSTOMERS * EACH };
enum { PARTS = 100, BURST = 2 };

typedef struct {
    const char *name;
    unsigned limit, per_second;
} host;

/* A request takes 50 ms, so the first host is held back by its limit, and the others by their
 * rates. */
static const host hosts[HOSTS] = {
    {"a.example", 2, 50},
    {"b.example", 3, 25},
    {"c.example", 4, 20},
};

static inline int customer_of(int webhook)
{
    return webhook / EACH;
}

static inline const host *host_of(int webhook)
{
    return &hosts[customer_of(webhook) % HOSTS];
}

/* ---- taking notes ---- */

enum { MOST_RUNS = 4000, HUNG_SECONDS = 50 };

typedef enum { NOTHING, DELIVERY, READING, IMPORTING, ANNOUNCING } activity;
typedef enum { UNFINISHED, FAILED, SUCCEEDED } ending;

/* The notes on one run. `what` is written after the fields that describe the start, and `how` after
 * `end`. So once either is set, those fields are valid, even if the process was killed. */
typedef struct {
    int replica, number;
    double start, end;
    _Atomic activity what;
    _Atomic ending how;
} sighting;

static struct {
    horae_duration began;
    atomic_int victim; /* the replica that was killed, or 0 */
    double killed_at;
    int killed_at_part;
    atomic_int count;
    sighting runs[MOST_RUNS]; /* in the order of their starts */
} * notes;

static int this_replica;
static atomic_int webhooks_in_hand;

static inline _Noreturn void fail(const char *what)
{
    perror(what);
    exit(EXIT_FAILURE);
}

static inline double seconds_so_far(void)
{
    return (double)(horae_clock_now(NULL).ns - notes->began.ns) / 1e9;
}

static inline void start_watching(void)
{
    notes = mmap(NULL, sizeof *notes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (notes == MAP_FAILED)
        fail("cannot share memory");
    notes->began = horae_clock_now(NULL);
    printf("%d replicas deliver %d webhooks to %d customers, and import a file of %d parts.\n",
           REPLICAS, WEBHOOKS, CUSTOMERS, PARTS);
}

static inline void watch_replica(int replica)
{
    this_replica = replica;
    alarm(HUNG_SECONDS); /* if a job is stuck, the replica dies and the report still prints */
}

static inline sighting *saw_start(activity what, int number)
{
    const int index = notes->count++;
    if (index >= MOST_RUNS) {
        notes->count--;
        (void)fputs("there are far more runs than jobs\n", stderr);
        _Exit(EXIT_FAILURE);
    }
    sighting *const run = &notes->runs[index];
    run->replica = this_replica;
    run->number = number;
    run->start = seconds_so_far();
    run->what = what;
    webhooks_in_hand += what == DELIVERY;
    return run;
}

/* Notes the end of a run, and returns `error`. */
static inline int saw_end(sighting *run, int error)
{
    webhooks_in_hand -= run->what == DELIVERY;
    run->end = seconds_so_far();
    run->how = error ? FAILED : SUCCEEDED;
    return error;
}

/* Kills the replica that reads the file, once, at a bad moment: when it has read a good share, and
 * if possible while it is delivering a webhook too. */
static inline void maybe_kill_this_replica(int part)
{
    if (notes->victim || part < (webhooks_in_hand ? PARTS * 2 / 5 : PARTS * 3 / 5))
        return;
    printf("After %.1f s, replica %d is killed with SIGKILL.\n", seconds_so_far(), this_replica);
    (void)fflush(stdout);
    notes->killed_at = seconds_so_far();
    notes->killed_at_part = part;
    notes->victim = this_replica;
    kill(getpid(), SIGKILL);
}

/* ---- reading the notes ---- */

static inline const sighting *after_runs(void)
{
    return notes->runs + notes->count;
}

static inline double end_of(const sighting *run)
{
    return run->how == UNFINISHED ? notes->killed_at : run->end;
}

static inline bool goes_to(const sighting *run, const host *to)
{
    return run->what == DELIVERY && host_of(run->number) == to;
}

/* The run before this one for the same customer, or NULL. */
static inline const sighting *previous_delivery(const sighting *run)
{
    const int customer = customer_of(run->number);
    while (run > notes->runs)
        if ((--run)->what == DELIVERY && customer_of(run->number) == customer)
            return run;
    return NULL;
}

/* How many of the jobs numbered below `jobs` have succeeded. */
static inline int count_done(activity what, int jobs)
{
    int done = 0;
    for (int number = 0; number < jobs; number++) {
        bool succeeded = false;
        for (const sighting *run = notes->runs; run < after_runs(); run++)
            succeeded |= run->what == what && run->number == number && run->how == SUCCEEDED;
        done += succeeded;
    }
    return done;
}

/* A job that succeeded is repeated only if its replica died before it could record that. */
static inline int count_repeats(bool of_victim)
{
    int repeats = 0;
    for (const sighting *run = notes->runs; run < after_runs(); run++) {
        if (run->how != SUCCEEDED || (run->replica == notes->victim) != of_victim)
            continue;
        for (const sighting *later = run + 1; later < after_runs(); later++)
            repeats += later->what == run->what && later->number == run->number;
    }
    return repeats;
}

static inline bool is_in_turn(const sighting *run)
{
    const sighting *const before = previous_delivery(run);
    if (!before)
        return run->number % EACH == 0;
    const bool is_next = run->number == before->number + 1 && before->how == SUCCEEDED;
    return run->start >= end_of(before) && (is_next || run->number == before->number);
}

static inline unsigned most_at_once(const host *to)
{
    unsigned most = 0;
    for (const sighting *run = notes->runs; run < after_runs(); run++) {
        unsigned running = 0;
        for (const sighting *other = notes->runs; other < after_runs(); other++)
            running +=
                goes_to(other, to) && other->start <= run->start && run->start < end_of(other);
        most = running > most ? running : most;
    }
    return most;
}

/* Whether a host's rate held in every interval that begins at `from`.
 *
 * The store applies a rate when it claims jobs. A handler cannot see claims, and on a busy machine
 * the starts that follow them can bunch up. But a webhook is claimed after its customer's previous
 * run has ended, and before its own run starts. So this counts only the claims that must have
 * fallen within the interval, and needs no allowance for delays. */
static inline bool is_within_rate(const host *to, double from)
{
    double until = from;
    int claims = 0;
    for (const sighting *run = notes->runs; run < after_runs(); run++) {
        if (!goes_to(run, to))
            continue;
        const sighting *const before = previous_delivery(run);
        const double not_before = before && is_in_turn(run) ? end_of(before) : 0;
        if (not_before < from)
            continue;
        until = run->start > until ? run->start : until;
        if (++claims > BURST + (until - from) * to->per_second)
            return false;
    }
    return true;
}

/* ---- the verdicts ---- */

static bool something_broke;

/* Starts a line, which the caller ends with the evidence. */
static inline void verdict(bool held, const char *subject)
{
    something_broke |= !held;
    printf("%-6s %-9s ", held ? "held" : "BROKE", subject);
}

static inline void show_replicas(void)
{
    printf("After %.1f s, all have ended.\n\n", seconds_so_far());
    puts("replica  succeeded  failed  cut short");
    for (int replica = 1; replica <= REPLICAS; replica++) {
        int runs[SUCCEEDED + 1] = {0};
        for (const sighting *run = notes->runs; run < after_runs(); run++)
            runs[run->how] += run->what != NOTHING && run->replica == replica;
        printf("%7d %10d %7d %10d\n", replica, runs[SUCCEEDED], runs[FAILED], runs[UNFINISHED]);
    }
    puts("");
}

static inline void judge_jobs(int clean_exits, int jobs_left)
{
    verdict(notes->victim && clean_exits == REPLICAS - 1, "fleet");
    printf("%d of %d replicas worked to the end\n", clean_exits, REPLICAS);

    const int delivered = count_done(DELIVERY, WEBHOOKS), imported = count_done(IMPORTING, PARTS);
    verdict(delivered == WEBHOOKS && imported == PARTS && jobs_left == 0, "no loss");
    printf("%d webhooks were delivered and %d parts imported; %d jobs are left\n", delivered,
           imported, jobs_left);

    verdict(count_repeats(false) == 0, "once");
    printf("%d jobs ran again after a success on a live replica, and %d on the killed one\n",
           count_repeats(false), count_repeats(true));
}

static inline void judge_order(void)
{
    int attempts = 0, out_of_turn = 0;
    for (const sighting *run = notes->runs; run < after_runs(); run++) {
        attempts += run->what == DELIVERY;
        out_of_turn += run->what == DELIVERY && !is_in_turn(run);
    }
    verdict(out_of_turn == 0, "order");
    printf("%d of %d attempts at a webhook were out of their customer's order\n", out_of_turn,
           attempts);
}

static inline void judge_limit(const host *to)
{
    const unsigned most = most_at_once(to);
    verdict(most <= to->limit, "limit");
    printf("%s had up to %u requests at once, and allows %u\n", to->name, most, to->limit);
}

static inline void judge_rate(const host *to)
{
    bool held = is_within_rate(to, 0);
    int requests = 0;
    double latest = 0;
    for (const sighting *run = notes->runs; run < after_runs(); run++) {
        if (!goes_to(run, to))
            continue;
        held = held && is_within_rate(to, end_of(run));
        requests++;
        latest = run->start;
    }
    verdict(held, "rate");
    printf("%s had %d requests in %.1f s, and allows %u a second after a burst of %d\n", to->name,
           requests, latest, to->per_second, BURST);
}

static inline void judge_progress(void)
{
    int resumed_at = -1;
    for (const sighting *run = notes->runs; run < after_runs(); run++)
        if (run->what == READING && run->start > notes->killed_at && resumed_at < 0)
            resumed_at = run->number;
    verdict(notes->victim && resumed_at == notes->killed_at_part, "progress");
    if (resumed_at < 0)
        puts("the file's reader never went on");
    else
        printf("the file's reader was killed at part %d, and went on from part %d\n",
               notes->killed_at_part, resumed_at);
}

static inline void judge_last_job(void)
{
    const sighting *last = NULL;
    for (const sighting *run = notes->runs; run < after_runs(); run++)
        if (run->what == ANNOUNCING && !last)
            last = run;
    int members = 0, before = 0;
    for (const sighting *run = notes->runs; run < after_runs(); run++) {
        const bool is_member = run->what == READING || run->what == IMPORTING;
        members += is_member;
        before += is_member && last && end_of(run) <= last->start;
    }
    verdict(last && before == members, "last job");
    if (last)
        printf("it started after %d of the import's %d other runs had ended\n", before, members);
    else
        puts("it never started");
}

/* Call it once the replicas have ended. True if everything held. */
static inline bool say_what_held(int clean_exits, int jobs_left)
{
    show_replicas();
    judge_jobs(clean_exits, jobs_left);
    judge_order();
    for (int i = 0; i < HOSTS; i++)
        judge_limit(&hosts[i]);
    for (int i = 0; i < HOSTS; i++)
        judge_rate(&hosts[i]);
    judge_progress();
    judge_last_job();
    return !something_broke;
}

#endif
