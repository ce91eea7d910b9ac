#include "store/filter.h"

#include <stdio.h>

#include "base/options.h"
#include "store/database.h"
#include "store/sql/apart.h"

static const char *check(const horae_store_filter *filter, hr_filter_use use)
{
    const char *problem;
    if ((filter->kind && (problem = hr_check_kind(filter->kind))) ||
        (filter->key && (problem = hr_check_key(filter->key))) ||
        (filter->order && (problem = hr_check_order(filter->order))) ||
        (filter->group && (problem = hr_check_group(filter->group))))
        return problem;
    if (use == HR_OF_RUNS && filter->states != 0)
        return "states is for jobs: a run has none";
    if (use == HR_OF_RUNS && filter->recurring)
        return "recurring is for jobs: select a schedule's runs by its kind and key";
    if (use == HR_OF_RUNS && filter->after != 0)
        return "after is for jobs: page through runs with after_run";
    if (use == HR_OF_JOBS && filter->after_run)
        return "after_run is for runs: page through jobs with after";
    if (filter->states > HR_ALL_JOBS)
        return "states must be made of bits such as 1 << HORAE_STORED_DEAD";
    return HR_USES_RESERVED(filter) ? HR_RESERVED_SENTENCE : NULL;
}

horae_status hr_check_filter(const horae_store *store, const horae_store_filter **filter,
                             hr_filter_use use, const char *verb)
{
    static const horae_store_filter everything;
    if (!*filter)
        *filter = &everything;
    const horae_status status = hr_check_store(store);
    const char *const problem = status == HORAE_OK ? check(*filter, use) : NULL;
    return problem ? hr_complain(&store->options, HORAE_INVALID, "cannot %s: %s", verb, problem)
                   : status;
}

static void add_test(hr_condition *self, const char *test)
{
    const size_t length = strlen(self->sql);
    (void)snprintf(self->sql + length, sizeof self->sql - length, " AND %s", test);
}

static void add_value(hr_condition *self, const char *name, hr_value value)
{
    self->parameters[self->count++] = (hr_parameter){name, value};
}

/* `test` ends with the name of its parameter. */
static void add_if(hr_condition *self, bool is_set, const char *test, hr_value value)
{
    if (!is_set)
        return;
    add_test(self, test);
    add_value(self, strchr(test, ':'), value);
}

/* An index is used only if a statement repeats its condition: see store/sql/tables.h. */
static void add_states(hr_condition *self, unsigned states)
{
    static const char *const tests[HR_ALL_JOBS + 1] = {
        [HR_WAITING_JOBS] = "state = 'waiting' AND state <> 'dead'",
        [HR_RUNNING_JOBS] = "state = 'running' AND state <> 'dead' AND kind IS NOT NULL",
        [HR_DEAD_JOBS] = "state = 'dead'",
        [HR_WAITING_JOBS | HR_RUNNING_JOBS] = "state <> 'dead'",
        [HR_WAITING_JOBS | HR_DEAD_JOBS] = "state <> 'running'",
        [HR_RUNNING_JOBS | HR_DEAD_JOBS] = "state <> 'waiting'"};
    if (tests[states])
        add_test(self, tests[states]);
}

static void add_older_than(hr_condition *self, const horae_stored_run *run)
{
    add_test(self, "ended <= :ended AND (" HR_RUN_ORDER(
                       "") ")"
                           " < (:ended, :job, :started, :attempt, :fence)");
    add_value(self, ":ended", hr_integer(run->ended.unix_ns / HR_US));
    add_value(self, ":job", hr_integer((int64_t)run->id));
    add_value(self, ":started", hr_integer(run->started.unix_ns / HR_US));
    add_value(self, ":attempt", hr_integer(run->attempt));
    add_value(self, ":fence", hr_integer((int64_t)run->lease));
}

hr_condition hr_condition_of(const horae_store_filter *filter, hr_filter_use use)
{
    const bool of_jobs = use == HR_OF_JOBS;
    hr_condition self = {.sql = "true"};
    add_if(&self, filter->id != 0, of_jobs ? "id = :id" : "job = :id", hr_unsigned(filter->id));
    add_if(&self, filter->after != 0, "id > :after", hr_unsigned(filter->after));
    add_states(&self, filter->states);
    add_if(&self, filter->kind, "kind = :kind", hr_text(filter->kind));
    add_if(&self, filter->key, "key = :key", hr_text(filter->key));
    add_if(&self, filter->order, "order_name = :order", hr_text(filter->order));
    add_if(&self, filter->group, "group_name = :group", hr_text(filter->group));
    if (filter->recurring)
        add_test(&self, HR_IS_RECURRING);
    add_if(&self, filter->error != 0 || filter->exact_error,
           of_jobs ? "last_error = :error" : "error = :error", hr_integer(filter->error));
    if (filter->after_run)
        add_older_than(&self, filter->after_run);
    add_value(&self, ":limit", hr_unsigned(filter->limit != 0 ? filter->limit : UINT64_MAX));
    return self;
}
