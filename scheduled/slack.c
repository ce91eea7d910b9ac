#include "scheduled/slack.h"

#include "scheduled/deadlines.h"

enum {
    MOST_STEPS = 256, /* a worker may survey the timers before each sleep, so that must be brief */
    FEWEST_STEPS =
        8, /* for each shard, so that a crowd in one cannot hide another's first timers */
    MOST_POURS = 4,
    LEADS_IN_SLACK = 8,
};

static const int64_t DEFAULT_SLACK = HR_MS;
static const int64_t MOST_SLACK = 3600 * HR_SECOND; /* a share can hold no more than twice this */
static const int64_t POUR_AHEAD = 16 * HR_MS;

void hr_slack_init(horae_scheduler *scheduler, horae_duration option)
{
    const int64_t slack = option.ns == 0 ? DEFAULT_SLACK : hr_min(option.ns, MOST_SLACK);
    scheduler->slack = option;
    scheduler->pool.slack = scheduler->pool.clock ? 0 : hr_max(slack, 0);
    scheduler->full_slack_from =
        scheduler->pool.slack * (option.ns == 0 ? HR_DEFAULT_SLACK_RATIO : HR_STATED_SLACK_RATIO);
}

/* The deadlines that one wake-up could serve. The wake-up may be no later than `survey.until`. */
typedef struct {
    hr_survey survey;
    const hr_pool *pool;
    int64_t after;
    bool is_crowded; /* the survey gave up before it had seen them all */
    size_t count;
    int64_t deadlines[MOST_STEPS + HR_MOST_SHARDS * (FEWEST_STEPS + 1) + 1];
} window;

static void admit(window *self, int64_t deadline, int64_t slack)
{
    self->deadlines[self->count++] = deadline;
    self->survey.until = hr_min(self->survey.until, hr_add(deadline, slack));
}

static void found(hr_survey *survey, const hr_entry *entry)
{
    window *const self = HR_CONTAINER(survey, window, survey);
    if (entry->key > self->after)
        admit(self, entry->key, hr_slack_of(self->pool, entry));
}

/* Pours the buckets that the next few wake-ups will need. Pouring them then costs no wake-up of its
 * own, and a runner can see the slack of the timer that comes after its batch. */
static void pour_ahead(hr_timer_shard *shard, int64_t until)
{
    int pours = 0;
    while (pours < MOST_POURS && hr_timers_pour(&shard->timers, until))
        pours++;
    if (pours > 0)
        hr_deadlines_publish(&shard->shard);
}

/* If a cancel has left the shard's published horizon too low, the worker still sleeps only until
 * then. Otherwise each timer that is set and cancelled on an idle scheduler would wake a worker. */
static void survey_shard(window *self, hr_timer_shard *shard, int64_t pour_until)
{
    self->survey.steps = (int)hr_max(self->survey.steps, FEWEST_STEPS);
    hr_lock(&shard->shard.task_set.lock);
    pour_ahead(shard, pour_until);
    int64_t chore = atomic_load_explicit(&shard->published->work, memory_order_relaxed);
    if (chore >= hr_timers_horizon(&shard->timers).work)
        chore = hr_timers_survey(&shard->timers, &self->survey);
    hr_unlock(&shard->shard.task_set.lock);
    admit(self, chore, 0);
    self->is_crowded |= self->survey.steps < 0;
}

/* `next` is the earliest time at which anything needs attention. */
static void open_window(window *self, const hr_pool *pool, int64_t next, int64_t after)
{
    self->survey = (hr_survey){.until = after == HR_AT_ONCE ? hr_add(next, pool->slack) : HR_NEVER,
                               .longest_lead = pool->slack / LEADS_IN_SLACK,
                               .steps = MOST_STEPS,
                               .found = found};
    self->pool = pool;
    self->after = after;
    self->is_crowded = false;
    self->count = 0; /* `deadlines` is too large to zero */
}

static int64_t choose_wake_time(const window *self, int64_t next)
{
    const int64_t until = self->survey.until;
    int64_t first = HR_NEVER, last = next;
    for (size_t i = 0; i < self->count; i++) {
        first = hr_min(first, self->deadlines[i]);
        last = self->deadlines[i] <= until ? hr_max(last, self->deadlines[i]) : last;
    }
    if (self->after != HR_AT_ONCE)
        return self->is_crowded || last <= self->after ? HR_NEVER : last;
    /* If the survey gave up, assume that the deadlines it missed fill the window, unless those that
     * it saw are all equal. Leave an eighth of the window for running so many. */
    return self->is_crowded && last > first ? until - (until - first) / 8 : last;
}

int64_t hr_slack_wake_time(const hr_pool *pool, int64_t after)
{
    horae_scheduler *const scheduler = hr_scheduler_of(pool);
    const int64_t next = pool->run_queue->next(pool);
    const int64_t pour_until = hr_now() + POUR_AHEAD;
    window self;
    open_window(&self, pool, next, after);
    admit(&self, atomic_load(&scheduler->zones_due), 0); /* for both, see `next_look` */
    for (unsigned i = 0; i < pool->shard_count; i++)
        if (atomic_load(&scheduler->published[i].work) < self.survey.until)
            survey_shard(&self, &scheduler->shards[i], pour_until);
    return choose_wake_time(&self, next);
}

int64_t hr_slack_wake_time_of(const hr_pool *pool, hr_timers *timers)
{
    const int64_t next = hr_timers_horizon(timers).work;
    if (pool->slack == 0 || next == HR_NEVER || next <= hr_now())
        return next;
    window self;
    open_window(&self, pool, next, HR_AT_ONCE);
    admit(&self, hr_timers_survey(timers, &self.survey), 0);
    self.is_crowded = self.survey.steps < 0;
    return choose_wake_time(&self, next);
}
