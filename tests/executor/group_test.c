/* Groups, on every kind of pool. What needs a clock is in tests/scheduled. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/executor/support.h"

enum { THREADS = 4 };

static horae_executor_options kind; /* of the pool that most tests use */
static bool on_scheduler;

static struct {
    horae_executor *pool;
    horae_group *groups[16];
    size_t group_count;
    blocker busy;
    journal book;
    probe records[4];
    horae_future *later;
    atomic_int inside, most_inside;
} the;

static int open_pool(void **state)
{
    (void)state;
    const horae_scheduler_options options = {.threads = THREADS};
    the.pool = on_scheduler ? horae_scheduler_executor(new_scheduler(options)) : new_executor(kind);
    return 0;
}

/* The groups outlive their pool. */
static int close_pool(void **state)
{
    (void)state;
    gate_open(&the.busy.gate);
    horae_executor_shutdown_now(the.pool);
    horae_executor_destroy(the.pool);
    for (size_t i = 0; i < the.group_count; i++)
        horae_group_destroy(the.groups[i]);
    horae_future_release(the.later);
    memset(&the, 0, sizeof the);
    return 0;
}

#define GROUP(...) new_group((horae_group_options){__VA_ARGS__})
static horae_group *new_group(horae_group_options options)
{
    assert_ok(horae_group_create(the.pool, &options, &the.groups[the.group_count]));
    return the.groups[the.group_count++];
}

static void add(horae_group *group, horae_task task)
{
    assert_ok(horae_group_submit(group, task, NULL));
}

static horae_future *add_for_future(horae_group *group, horae_task task)
{
    horae_future *future;
    assert_ok(horae_group_submit(group, task, &future));
    return future;
}

static horae_task letter(char which)
{
    return journal_task(&the.book, which, which); /* so priority would reverse the alphabet */
}

static horae_task blocking(void)
{
    return probe_task(&the.busy.record);
}

/* Returns once the group is running a task that waits for the gate. */
static void hold(horae_group *group)
{
    const int before = the.busy.gate.arrived;
    if (before == 0)
        the.busy.record.gate = &the.busy.gate;
    add(group, blocking());
    gate_await(&the.busy.gate, before + 1);
}

static void drain(horae_group *group)
{
    gate_open(&the.busy.gate);
    assert_ok(horae_group_wait(group, HORAE_FOREVER));
}

static void order_outranks_priority_and_survives_a_cancel(void **state)
{
    (void)state;
    horae_group *const group = GROUP(.ordered = true);
    hold(group);
    horae_future *futures[6];
    for (int i = 0; i < 6; i++)
        futures[i] = add_for_future(group, letter((char)('a' + i)));
    assert_int_equal(horae_future_cancel(futures[0]), HORAE_CANCEL_PREVENTED);
    assert_true(horae_future_cancel_if_waiting(futures[2]));
    assert_ok(horae_future_cancel_and_wait(futures[5]));
    for (int i = 0; i < 6; i++)
        horae_future_release(futures[i]);
    add(group, letter('g'));
    assert_status(horae_group_wait(group, A_MOMENT), HORAE_TIMED_OUT);
    assert_int_equal(the.book.length, 0);
    drain(group);
    assert_string_equal(the.book.text, "bdeg");
    assert_totals(the.pool, 5, 0, 3, 0);
}

static void an_ordered_task_keeps_its_turn_through_its_cleanup(void **state)
{
    (void)state;
    horae_group *const group = GROUP(.ordered = true);
    add(group, (horae_task){.fn = succeed, .arg = &the.busy.gate, .cleanup = pass_gate});
    gate_await(&the.busy.gate, 1);
    assert_status(horae_group_wait(group, NOW), HORAE_TIMED_OUT);
    add(group, letter('a'));
    assert_status(horae_group_wait(group, A_MOMENT), HORAE_TIMED_OUT);
    assert_int_equal(the.book.length, 0);
    drain(group);
    assert_string_equal(the.book.text, "a");
}

static void a_full_group_holds_no_thread_and_holds_up_no_other(void **state)
{
    (void)state;
    horae_group *const full = GROUP(.limit = 2);
    hold(full);
    hold(full);
    for (int i = 0; i < 20; i++)
        add(full, blocking());
    assert_int_equal(STATS(the.pool).queued, 20);
    assert_int_equal(STATS(the.pool).submitted, 22);
    assert_between(STATS(the.pool).threads, 2, THREADS);
    assert_ok(await_and_release(add_for_future(GROUP(.limit = 1), letter('a'))));
    assert_ok(run_on(the.pool, letter('b')));
    assert_int_equal(the.busy.record.runs, 2);
    drain(full);
    assert_int_equal(the.busy.record.cleanups, 22);
}

static void a_limit_is_left_first_come_first_served(void **state)
{
    (void)state;
    horae_group *const host = GROUP(.limit = 1);
    hold(host);
    add(host, letter('a'));
    add(GROUP(.parent = host), letter('b'));
    add(GROUP(.parent = host, .ordered = true), letter('c'));
    add(host, letter('d'));
    drain(host);
    assert_string_equal(the.book.text, "abcd");
}

static void a_task_that_waits_for_one_limit_holds_no_other(void **state)
{
    (void)state;
    horae_group *const host = GROUP(.limit = 2);
    horae_group *const customer = GROUP(.limit = 1, .parent = host);
    hold(customer);
    add(customer, letter('b'));
    assert_ok(await_and_release(add_for_future(host, letter('a'))));
    drain(host);
    assert_string_equal(the.book.text, "ab");
}

static void an_ordered_ancestor_orders_all_below_it(void **state)
{
    (void)state;
    horae_group *const root = GROUP(.ordered = true);
    horae_group *const middle = GROUP(.limit = 3, .parent = root);
    horae_group *const groups[] = {GROUP(.ordered = true, .parent = middle), root,
                                   GROUP(.ordered = true, .parent = root), middle};
    hold(groups[0]);
    for (int i = 0; i < 9; i++)
        add(groups[i % 4], letter((char)('a' + i)));
    drain(root);
    assert_string_equal(the.book.text, "abcdefghi");
}

/* A customer's count is plain, so that a sanitizer sees it if turns are not synchronised. */
typedef struct {
    int *count, position;
} ticket;

static int take_turn(void *arg, horae_run *run)
{
    (void)run;
    const ticket *const mine = arg;
    const int inside = ++the.inside;
    for (int most = the.most_inside; most < inside;)
        atomic_compare_exchange_weak(&the.most_inside, &most, inside);
    *mine->count += *mine->count == mine->position;
    the.inside--;
    return 0;
}

static void customers_keep_their_order_inside_a_hosts_limit(void **state)
{
    (void)state;
    enum { CUSTOMERS = 8, EACH = 250 };
    static ticket tickets[CUSTOMERS * EACH];
    static int counts[CUSTOMERS];
    horae_group *const host = GROUP(.limit = 2);
    horae_group *customers[CUSTOMERS];
    for (int i = 0; i < CUSTOMERS; i++) {
        customers[i] = GROUP(.ordered = true, .parent = host);
        counts[i] = 0;
    }
    for (int i = 0; i < CUSTOMERS * EACH; i++) {
        tickets[i] = (ticket){&counts[i % CUSTOMERS], i / CUSTOMERS};
        add(customers[i % CUSTOMERS],
            (horae_task){.fn = take_turn, .arg = &tickets[i], .priority = i % 7});
    }
    drain(host);
    for (int i = 0; i < CUSTOMERS; i++)
        assert_int_equal(counts[i], EACH);
    assert_between(the.most_inside, 1, 2);
}

static int add_another(void *group, horae_run *run)
{
    (void)run;
    const horae_task next = {.fn = add_another, .arg = group};
    return ++the.inside < 100 ? (int)horae_group_submit(group, next, NULL) : 0;
}

static void a_wait_covers_what_its_tasks_add_and_nothing_outside(void **state)
{
    (void)state;
    horae_group *const parent = GROUP(.limit = 0);
    horae_group *const child = GROUP(.parent = parent);
    assert_ok(horae_group_wait(parent, NOW));
    hold(parent);
    add(child, (horae_task){.fn = add_another, .arg = child});
    assert_ok(horae_group_wait(child, HORAE_FOREVER));
    assert_int_equal(the.inside, 100);
    assert_status(horae_group_wait(parent, NOW), HORAE_TIMED_OUT);
}

static int wait_for_group(void *group, horae_run *run)
{
    (void)run;
    return (int)horae_group_wait(group, HORAE_FOREVER);
}

static horae_status error_of(horae_future *future)
{
    (void)horae_future_get(future, HORAE_FOREVER, NULL);
    const int error = horae_future_error(future);
    horae_future_release(future);
    return (horae_status)error;
}

static horae_future *wait_from(horae_group *own, horae_group *awaited)
{
    return add_for_future(own, (horae_task){.fn = wait_for_group, .arg = awaited});
}

static void wait_in_cleanup(void *group)
{
    the.inside = (int)horae_group_wait(group, HORAE_FOREVER);
}

static void a_task_cannot_wait_for_its_group_or_an_ancestor(void **state)
{
    (void)state;
    horae_group *const root = GROUP(.limit = 0);
    horae_group *const middle = GROUP(.parent = root);
    horae_group *const leaf = GROUP(.parent = middle);
    assert_status(error_of(wait_from(leaf, leaf)), HORAE_DEADLOCK);
    assert_status(error_of(wait_from(leaf, root)), HORAE_DEADLOCK);
    assert_ok(error_of(wait_from(root, leaf)));
    assert_ok(error_of(wait_from(leaf, GROUP(.parent = middle))));
    add(leaf, (horae_task){.fn = succeed, .arg = root, .cleanup = wait_in_cleanup});
    drain(root);
    assert_int_equal(the.inside, HORAE_DEADLOCK);
}

static int wait_for_the_next(void *group, horae_run *run)
{
    (void)run;
    const horae_status status = horae_group_submit(group, letter('a'), &the.later);
    return (int)(status ? status : horae_future_get(the.later, HORAE_FOREVER, NULL));
}

static void an_ordered_task_cannot_wait_for_one_behind_it(void **state)
{
    (void)state;
    horae_group *const root = GROUP(.ordered = true);
    const horae_task task = {.fn = wait_for_the_next, .arg = GROUP(.parent = root)};
    assert_status(error_of(add_for_future(GROUP(.parent = root), task)), HORAE_DEADLOCK);
    drain(root);
    assert_outcome(the.later, HORAE_OK);
}

static int arrive_and_wait(void *group, horae_run *run)
{
    the.inside++;
    return wait_for_group(group, run);
}

static void a_stop_interrupts_a_wait(void **state)
{
    (void)state;
    horae_group *const group = GROUP(.limit = 0);
    hold(group);
    horae_future *const waiter =
        submit(the.pool, (horae_task){.fn = arrive_and_wait, .arg = group});
    assert_eventually(the.inside == 1);
    horae_future_cancel(waiter);
    assert_status(error_of(waiter), HORAE_INTERRUPTED);
}

static void a_cancel_reaches_inner_groups_and_leaves_the_group_usable(void **state)
{
    (void)state;
    horae_group *const root = GROUP(.ordered = true);
    horae_group *const group = GROUP(.parent = root);
    the.busy.record.gives_up = true;
    hold(group);
    add(group, probe_task(&the.records[0]));
    add(root, letter('a'));
    add(GROUP(.parent = group), probe_task(&the.records[1]));
    assert_int_equal(horae_group_cancel(group), 3);
    assert_untouched(&the.records[0]); /* they end after the one that is running */
    add(group, letter('b'));
    drain(root);
    assert_ended(&the.records[0], 0, HORAE_CANCELLED);
    assert_ended(&the.records[1], 0, HORAE_CANCELLED);
    assert_ended(&the.busy.record, 1, HORAE_CANCELLED);
    assert_string_equal(the.book.text, "ab");
    assert_int_equal(horae_group_cancel(root), 0);
}

/* Makes an ordered group whose first task is held, with the tasks "abc" waiting behind it. */
static horae_group *backlog(void)
{
    horae_group *const group = GROUP(.ordered = true);
    hold(group);
    for (const char *next = "abc"; *next; next++)
        add(group, letter(*next));
    return group;
}

static void a_pause_holds_a_backlog_until_it_is_resumed(void **state)
{
    (void)state;
    horae_group *const group = backlog();
    assert_ok(horae_group_pause(group, HORAE_FOREVER));
    gate_open(&the.busy.gate);
    assert_eventually(horae_group_pending(group) == 3);
    assert_ok(run_on(the.pool, letter('x')));
    assert_status(horae_group_wait(group, A_MOMENT), HORAE_TIMED_OUT);
    assert_ok(horae_group_resume(group));
    drain(group);
    assert_string_equal(the.book.text, "xabc");
}

static void destroy_cancels_what_a_pause_holds_back(void **state)
{
    (void)state;
    horae_group *const paused = GROUP(.limit = 0);
    horae_group *const line = GROUP(.ordered = true, .parent = paused);
    assert_ok(horae_group_pause(paused, HORAE_FOREVER));
    for (size_t i = 0; i < COUNT_OF(the.records); i++)
        add(i % 2 ? line : paused, probe_task(&the.records[i]));
    horae_executor_destroy(the.pool);
    the.pool = NULL;
    for (size_t i = 0; i < COUNT_OF(the.records); i++)
        assert_ended(&the.records[i], 0, HORAE_CANCELLED);
}

static void a_higher_limit_or_a_resume_gets_its_threads(void **state)
{
    (void)state;
    horae_group *const group = GROUP(.limit = 1);
    assert_ok(horae_group_pause(group, HORAE_FOREVER));
    the.busy.record.gate = &the.busy.gate;
    for (int i = 0; i < THREADS; i++)
        add(group, probe_task(&the.busy.record));
    assert_ok(horae_group_resume(group));
    gate_await(&the.busy.gate, 1);
    assert_ok(horae_group_set_limits(group, &(horae_limits){.limit = THREADS}));
    gate_await(&the.busy.gate, THREADS);
}

static void a_full_group_refuses_submits_to_it_and_inside_it(void **state)
{
    (void)state;
    horae_group *const host = GROUP(.limit = 1, .max_pending = 2);
    horae_group *const customer = GROUP(.parent = host);
    hold(host);
    add(customer, letter('a'));
    const horae_task refused = probe_task(&the.records[0]);
    assert_status(horae_group_submit(host, refused, &the.later), HORAE_REJECTED);
    assert_status(horae_group_submit(customer, refused, NULL), HORAE_REJECTED);
    assert_null(the.later);
    assert_untouched(&the.records[0]);
    assert_int_equal(horae_group_pending(host), 2);
    assert_int_equal(horae_group_pending(customer), 1);
    assert_int_equal(STATS(the.pool).rejected, 2);
    drain(host);
    add(customer, letter('b'));
    drain(host);
    assert_string_equal(the.book.text, "ab");
}

static void a_pause_takes_tasks_back_from_a_plain_pools_queue(void **state)
{
    (void)state;
    the.pool = new_executor(horae_single_thread());
    horae_group *const group = GROUP(.limit = 0);
    occupy(the.pool, &the.busy, 1);
    add(group, letter('a'));
    add(GROUP(.parent = group), letter('b'));
    add(group, letter('c'));
    assert_status(horae_group_pause(group, horae_seconds(1)), HORAE_INVALID);
    assert_status(horae_group_set_limits(group, &(horae_limits){.interval = horae_seconds(1)}),
                  HORAE_INVALID);
    assert_ok(horae_group_pause(group, HORAE_FOREVER));
    add(group, letter('d'));
    assert_int_equal(STATS(the.pool).queued, 4);
    gate_open(&the.busy.gate);
    assert_ok(run_on(the.pool, letter('x')));
    assert_ok(horae_group_resume(group));
    drain(group);
    assert_string_equal(the.book.text, "xabcd");
}

static void a_destroyed_groups_tasks_and_inner_groups_keep_its_rules(void **state)
{
    (void)state;
    horae_group *const inner = GROUP(.parent = backlog());
    horae_group_destroy(the.groups[0]);
    the.groups[0] = NULL;
    add(inner, letter('d'));
    assert_status(horae_group_wait(inner, A_MOMENT), HORAE_TIMED_OUT);
    drain(inner);
    assert_string_equal(the.book.text, "abcd");
}

static void shutdown_lets_a_backlog_run(void **state)
{
    (void)state;
    horae_group *const group = backlog();
    horae_executor_shutdown(the.pool);
    assert_status(horae_group_submit(group, probe_task(&the.records[0]), NULL), HORAE_SHUT_DOWN);
    assert_untouched(&the.records[0]);
    gate_open(&the.busy.gate);
    assert_ok(horae_executor_await_termination(the.pool, HORAE_FOREVER));
    assert_string_equal(the.book.text, "abc");
}

static void destroy_runs_a_backlog_and_the_group_outlives_it(void **state)
{
    (void)state;
    horae_group *const group = backlog();
    finish(the.pool, &the.busy);
    the.pool = NULL;
    assert_string_equal(the.book.text, "abc");
    assert_status(horae_group_submit(group, letter('d'), NULL), HORAE_SHUT_DOWN);
    assert_ok(horae_group_wait(group, HORAE_FOREVER));
    assert_int_equal(horae_group_cancel(group), 0);
}

static bool take_the_first(void *context, const horae_task *task)
{
    (void)context;
    return task->arg == &the.records[0];
}

static void a_backlog_is_taken_back_or_dropped(void **state)
{
    (void)state;
    horae_group *const group = backlog();
    the.later = add_for_future(group, probe_task(&the.records[0]));
    add(GROUP(.limit = 1, .parent = group), probe_task(&the.records[1]));
    assert_int_equal(horae_executor_take_back(the.pool, take_the_first, NULL), 5);
    assert_outcome(the.later, HORAE_CANCELLED);
    drain(group);
    assert_untouched(&the.records[0]);
    assert_ended(&the.records[1], 0, HORAE_CANCELLED);
    assert_int_equal(the.book.length, 0);
    assert_totals(the.pool, 1, 0, 5, 0);
}

static void an_inherited_group_fails_fast(void **state)
{
    (void)state;
    horae_group *const group = backlog();
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        horae_group *made;
        int faults = horae_group_submit(group, letter('d'), NULL) != HORAE_SHUT_DOWN;
        faults |= (horae_group_wait(group, HORAE_FOREVER) != HORAE_SHUT_DOWN) << 1;
        faults |= (horae_group_cancel(group) != 0) << 2;
        faults |= (horae_group_create(the.pool, NULL, &made) != HORAE_SHUT_DOWN) << 3;
        horae_group_destroy(group);
        _exit(faults);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    drain(group);
    assert_string_equal(the.book.text, "abc");
}

/* The rest make pools of their own. Here the backlog fills the queue, though a thread is free. */
static horae_group *saturate(horae_rejection rejection)
{
    horae_executor_options options = kind;
    options.queue_capacity = 3;
    options.rejection = rejection;
    if (on_scheduler)
        the.pool = horae_scheduler_executor(new_scheduler((horae_scheduler_options){
            .threads = THREADS, .max_pending = 3, .rejection = rejection}));
    else
        the.pool = new_executor(options);
    return backlog();
}

static void a_backlog_meets_each_rejection_policy(void **state)
{
    static const struct {
        horae_rejection policy;
        horae_status status;
        const char *ran;
    } cases[] = {
        {HORAE_REJECT_ABORT, HORAE_REJECTED, "abc"},
        {HORAE_REJECT_CALLER_RUNS, HORAE_REJECTED, "abc"},
        {HORAE_REJECT_DISCARD, HORAE_OK, "abc"},
        {HORAE_REJECT_DISCARD_OLDEST, HORAE_OK, "bcd"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        horae_group *const group = saturate(cases[i].policy);
        assert_status(horae_group_submit(group, letter('d'), NULL), cases[i].status);
        assert_int_equal(STATS(the.pool).saturated, 1);
        assert_int_equal(STATS(the.pool).queued, 3);
        drain(group);
        assert_string_equal(the.book.text, cases[i].ran);
        close_pool(state);
    }
}

static horae_status submit_d(void *group)
{
    return horae_group_submit(group, letter('d'), NULL);
}

static void a_blocked_submit_goes_on_when_the_backlog_moves(void **state)
{
    (void)state;
    static side_call side;
    horae_group *const group = saturate(HORAE_REJECT_BLOCK);
    start_blocking(&side, submit_d, group);
    gate_open(&the.busy.gate);
    assert_ok(join_call(&side));
    drain(group);
    assert_string_equal(the.book.text, "abcd");
}

static void with_no_queue_a_backlog_is_unbounded(void **state)
{
    (void)state;
    the.pool =
        new_executor((horae_executor_options){.core_threads = 1, .queue = HORAE_QUEUE_SYNCHRONOUS});
    horae_group *const group = GROUP(.ordered = true);
    hold(group);
    for (int i = 0; i < 1000; i++)
        add(group, blocking());
    assert_status(horae_execute(the.pool, blocking()), HORAE_REJECTED);
    drain(group);
    assert_totals(the.pool, 1001, 0, 0, 1);
}

static int add_and_wait(void *group, horae_run *run)
{
    const horae_status status = horae_group_submit(group, letter('a'), NULL);
    return status ? (int)status : wait_for_group(group, run);
}

static void the_only_worker_cannot_wait_for_a_group_that_needs_it(void **state)
{
    (void)state;
    the.pool = new_executor(horae_single_thread());
    const horae_task task = {.fn = add_and_wait, .arg = GROUP(.limit = 1)};
    assert_status(error_of(submit(the.pool, task)), HORAE_DEADLOCK);
}

static void bad_options_and_arguments_are_refused(void **state)
{
    (void)state;
    the.pool = new_executor(horae_single_thread());
    horae_group *const foreign = GROUP(.limit = 0);
    horae_executor *const other = new_executor(horae_single_thread());
    const horae_group_options bad[] = {{.parent = foreign},
                                       {.interval = horae_seconds(1)},
                                       {.interval = horae_ns(-1)},
                                       {.burst = 2},
                                       {.reserved[2] = 1}};
    horae_group *group;
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        group = foreign;
        assert_status(horae_group_create(other, &bad[i], &group), HORAE_INVALID);
        assert_null(group);
    }
    assert_status(horae_group_create(NULL, NULL, &group), HORAE_INVALID);
    assert_status(horae_group_create(other, NULL, NULL), HORAE_INVALID);
    horae_executor_destroy(other);
    assert_status(horae_group_submit(NULL, letter('a'), NULL), HORAE_INVALID);
    assert_status(horae_group_submit(foreign, (horae_task){0}, NULL), HORAE_INVALID);
    assert_status(horae_group_wait(NULL, NOW), HORAE_INVALID);
    assert_int_equal(horae_group_cancel(NULL), 0);
    horae_group_destroy(NULL);
    assert_ok(horae_group_wait(foreign, NOW));
}

#define pool_test(test) cmocka_unit_test_setup_teardown(test, open_pool, close_pool)
#define own_pool_test(test) cmocka_unit_test_teardown(test, close_pool)

static int test_kind(const char *name, horae_executor_options options)
{
    const struct CMUnitTest tests[] = {
        pool_test(order_outranks_priority_and_survives_a_cancel),
        pool_test(an_ordered_task_keeps_its_turn_through_its_cleanup),
        pool_test(a_full_group_holds_no_thread_and_holds_up_no_other),
        pool_test(a_limit_is_left_first_come_first_served),
        pool_test(a_task_that_waits_for_one_limit_holds_no_other),
        pool_test(an_ordered_ancestor_orders_all_below_it),
        pool_test(customers_keep_their_order_inside_a_hosts_limit),
        pool_test(a_wait_covers_what_its_tasks_add_and_nothing_outside),
        pool_test(a_task_cannot_wait_for_its_group_or_an_ancestor),
        pool_test(an_ordered_task_cannot_wait_for_one_behind_it),
        pool_test(a_stop_interrupts_a_wait),
        pool_test(a_cancel_reaches_inner_groups_and_leaves_the_group_usable),
        pool_test(a_destroyed_groups_tasks_and_inner_groups_keep_its_rules),
        pool_test(a_pause_holds_a_backlog_until_it_is_resumed),
        pool_test(destroy_cancels_what_a_pause_holds_back),
        pool_test(a_higher_limit_or_a_resume_gets_its_threads),
        pool_test(a_full_group_refuses_submits_to_it_and_inside_it),
        pool_test(shutdown_lets_a_backlog_run),
        pool_test(destroy_runs_a_backlog_and_the_group_outlives_it),
        pool_test(a_backlog_is_taken_back_or_dropped),
        pool_test(an_inherited_group_fails_fast),
    };
    const struct CMUnitTest with_a_queue[] = {
        own_pool_test(a_backlog_meets_each_rejection_policy),
        own_pool_test(a_blocked_submit_goes_on_when_the_backlog_moves),
    };
    kind = options;
    print_message("%s\n", name);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    if (kind.queue != HORAE_QUEUE_SYNCHRONOUS)
        failures += cmocka_run_group_tests(with_a_queue, NULL, NULL);
    return failures;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        own_pool_test(with_no_queue_a_backlog_is_unbounded),
        own_pool_test(the_only_worker_cannot_wait_for_a_group_that_needs_it),
        own_pool_test(a_pause_takes_tasks_back_from_a_plain_pools_queue),
        own_pool_test(bad_options_and_arguments_are_refused),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    horae_executor_options options = horae_fixed_pool(THREADS);
    failures += test_kind("FIFO", options);
    options.queue = HORAE_QUEUE_PRIORITY;
    failures += test_kind("priority", options);
    options.queue = HORAE_QUEUE_ARRAY;
    options.queue_capacity = 32;
    options.rejection = HORAE_REJECT_BLOCK;
    failures += test_kind("bounded", options);
    failures += test_kind("cached", horae_cached_pool());
    on_scheduler = true;
    return failures + test_kind("scheduler", (horae_executor_options){0});
}
