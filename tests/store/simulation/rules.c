#include "tests/store/simulation/simulation.h"

/* Times are on the monotonic clock. After a jump or a change the model forgets what it cannot know,
 * so it never allows less than the store should. */
typedef struct {
    horae_limits limits;
    int64_t paused_until, paid_until;
} model_rule;

static model_rule rules[RULES], backed_up[RULES];

static const char *kind_of(int rule)
{
    return rule < KINDS ? kinds[rule] : NULL;
}

static const char *group_of(int rule)
{
    return rule < KINDS ? NULL : groups[rule - KINDS];
}

static void note_change(horae_status status)
{
    assert_ok(status);
    table_read();
    hint_all();
}

void rules_reset(void)
{
    for (int i = 0; i < RULES; i++)
        rules[i] = (model_rule){.paused_until = HR_AT_ONCE, .paid_until = HR_AT_ONCE};
}

void rules_pause(int rule, horae_duration duration)
{
    const int64_t until = duration.ns == HORAE_FOREVER.ns ? HR_NEVER : world_now() + duration.ns;
    rules[rule].paused_until = hr_max(rules[rule].paused_until, until);
    note_change(horae_store_pause(world.store, kind_of(rule), group_of(rule), duration));
}

void rules_resume(int rule)
{
    rules[rule].paused_until = HR_AT_ONCE;
    note_change(horae_store_resume(world.store, kind_of(rule), group_of(rule)));
}

void rules_end_endless_pauses(void)
{
    for (int i = 0; i < RULES; i++)
        if (rules[i].paused_until == HR_NEVER)
            rules_resume(i);
}

void rules_set_limits(int rule, horae_limits limits)
{
    model_rule *const self = &rules[rule];
    if (limits.interval.ns != self->limits.interval.ns || limits.burst != self->limits.burst)
        self->paid_until = HR_AT_ONCE;
    self->limits = limits;
    note_change(horae_store_set_limits(world.store, kind_of(rule), group_of(rule), &limits));
}

void rules_note_backup(void)
{
    memcpy(backed_up, rules, sizeof rules);
}

void rules_note_jump(bool restores)
{
    if (restores)
        memcpy(rules, backed_up, sizeof rules);
    for (model_rule *each = rules; each < rules + RULES; each++) {
        each->paid_until = HR_AT_ONCE;
        if (each->paused_until != HR_NEVER)
            each->paused_until = HR_AT_ONCE;
    }
}

static void check_claim(const model_job *job, int rule)
{
    model_rule *const self = &rules[rule];
    const horae_limits *const limits = &self->limits;
    const char *const name = rule < KINDS ? kind_of(rule) : group_of(rule);
    const int64_t now = world_now();
    require(self->paused_until <= now, "job %d was claimed while %s is paused", number_of(job),
            name);
    require(limits->limit == 0 || table.rules[rule].leased <= limits->limit,
            "job %d was claimed beyond the limit of %s", number_of(job), name);
    self->paid_until = hr_max(self->paid_until, now) + limits->interval.ns;
    require(self->paid_until <= now + limits->burst * limits->interval.ns,
            "job %d was claimed beyond the rate of %s", number_of(job), name);
}

void rules_check_claim(const model_job *job)
{
    check_claim(job, job->kind);
    if (job->group)
        check_claim(job, rule_of_group(job->group));
}
