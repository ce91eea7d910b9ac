/* A handle disposes of what it holds, once. Where nothing else can show that, LeakSanitizer does.
 */
#include <cstdlib>
#include <horae/sqlite.h>
#include <string>

#include "tests/cpp/support.hpp"

static_assert(!std::is_copy_constructible_v<future> && !std::is_copy_assignable_v<future>);
static_assert(std::is_nothrow_move_constructible_v<future>);
static_assert(std::is_nothrow_move_assignable_v<future>);
static_assert(sizeof(future) == sizeof(horae_future *));

/* A done future, whose last release adds 1 to `freed`. */
static future counted(int &freed)
{
    horae::handle<horae_promise> promise;
    future done;
    assert_ok(horae_promise_create(promise.out(), done.out()));
    assert_ok(horae_promise_set(promise.get(), &freed,
                                [](void *count) { ++*static_cast<int *>(count); }));
    return done;
}

static void it_moves_resets_and_releases_as_a_unique_ptr_does(void **)
{
    int first = 0, second = 0, third = 0;
    {
        future a = counted(first), b = counted(second), &same = b;
        b = std::move(a);
        b = std::move(same);
        assert_true(first == 0 && second == 1 && b);

        horae_future *const raw = b.release();
        assert_true(first == 0 && !b);
        future c(raw);
        c.reset(counted(third).release());
        assert_true(first == 1 && third == 0);
    }
    assert_true(first == 1 && second == 1 && third == 1);
}

static void it_can_be_used_in_the_statement_that_fills_it(void **)
{
    future all;
    assert_true(horae_future_all(nullptr, 0, all.out()) == HORAE_OK &&
                horae_future_is_done(all.get()));
}

static void a_task_finds_its_own_future_in_the_handle(void **)
{
    rig rig;
    future series;
    const auto once = [&] { return horae_series_end(series.get()); };
    assert_ok(
        horae::call(horae_schedule_at_fixed_rate, rig.scheduler.get(), once, 0s, 1s, series.out()));
    assert_outcome(series, HORAE_OK);
}

static void the_old_value_lasts_through_the_call_that_replaces_it(void **)
{
    int freed = 0, freed_in_the_call = -1;
    future step = counted(freed);
    horae_future *const source = step.get();
    const auto look = [&] { freed_in_the_call = freed; };
    assert_ok(horae::call(horae_future_then, source, nullptr, look, step.out()));
    assert_int_equal(freed_in_the_call, 0);
    assert_int_equal(freed, 1);
    assert_outcome(step, HORAE_OK);
}

static void a_call_that_writes_nothing_leaves_it_empty(void **)
{
    int freed = 0;
    future old = counted(freed);
    [](horae_future **) {}(old.out());
    assert_true(freed == 1 && !old);
}

static void an_unfinished_promise_or_future_task_cancels_its_future(void **)
{
    probe record;
    future promised, unrun;
    {
        horae::handle<horae_promise> promise;
        horae::handle<horae_future_task> runnable;
        assert_ok(horae_promise_create(promise.out(), promised.out()));
        assert_ok(
            horae::call(horae_future_task_create, record.lambda(), runnable.out(), unrun.out()));
    }
    assert_outcome(promised, HORAE_CANCELLED);
    assert_outcome(unrun, HORAE_CANCELLED);
    assert_probe(record, 0, 1);
}

static void a_pool_finishes_its_tasks_which_may_still_use_its_handle(void **)
{
    probe record;
    {
        horae::handle<horae_executor> pool;
        assert_ok(horae_executor_create(nullptr, pool.out()));
        for (int i = 0; i < 100; i++)
            assert_ok(horae::call(horae_execute, pool.get(), [&, self = record.token()] {
                self->runs += horae_executor_stats(pool.get()).submitted > 0;
            }));
    }
    assert_probe(record, 100, 100);
}

static void a_scheduler_ends_its_jobs_which_outlive_their_group_and_cron(void **)
{
    probe record;
    {
        rig rig;
        {
            horae::handle<horae_group> group;
            horae::handle<horae_cron> cron;
            assert_ok(horae_group_create(rig.executor(), nullptr, group.out()));
            assert_ok(horae_cron_parse("TZ=UTC * * * * *", nullptr, cron.out(), nullptr));
            horae_job_options options{};
            options.trigger = HORAE_TRIGGER_CRON;
            options.cron = cron.get();
            options.group = group.get();
            assert_ok(horae::call(horae_schedule_job, rig.scheduler.get(), record.lambda(),
                                  &options, nullptr));
        }
        rig.advance(2min);
        horae::handle<horae_job_info> jobs;
        size_t count;
        assert_ok(horae_scheduler_jobs(rig.scheduler.get(), jobs.out(), &count));
        assert_true(count == 1 && jobs.get()[0].runs == 2);
        assert_probe(record, 2, 0);
    }
    assert_probe(record, 2, 1);
}

static void a_queue_leaves_its_items_alone(void **)
{
    int item = 0;
    horae::handle<horae_queue> queue;
    assert_ok(horae_queue_create(nullptr, queue.out()));
    assert_ok(horae_queue_put(queue.get(), &item, 0s));
    queue.reset();
    assert_false(static_cast<bool>(queue));
}

static void a_store_keeps_its_handler_until_it_closes(void **)
{
    probe handler, duplicate;
    rig rig;
    {
        const char *const folder = std::getenv("TEST_TMPDIR");
        assert_non_null(folder);
        horae_store_options options{};
        options.scheduler = rig.scheduler.get();
        horae::handle<horae_store> store;
        assert_ok(
            horae_sqlite_open((folder + std::string("/jobs.db")).c_str(), &options, store.out()));
        assert_ok(
            horae::call(horae_store_handle, store.get(), {handler.lambda(), "mail"}, nullptr));
        assert_status(
            horae::call(horae_store_handle, store.get(), {duplicate.lambda(), "mail"}, nullptr),
            HORAE_INVALID);
        assert_probe(duplicate, 0, 1);

        horae_stored_job job{};
        job.kind = "mail";
        job.delay = 1s;
        assert_ok(horae_store_put(store.get(), &job, 1));
        horae::handle<horae_stored_info> jobs;
        horae::handle<horae_stored_count> counts;
        size_t count;
        assert_ok(horae_store_jobs(store.get(), nullptr, 0, 10, jobs.out(), &count));
        assert_true(count == 1 && jobs.get()->state == HORAE_STORED_WAITING);
        assert_ok(horae_store_counts(store.get(), counts.out(), &count));
        assert_true(count == 1 && counts.get()->waiting == 1);
        rig.advance(1s);
        assert_probe(handler, 1, 0);
    }
    assert_probe(handler, 1, 1);
}

static void the_old_value_is_released_once_through_a_wrapper(void **)
{
    int freed = 0;
    future done = counted(freed), kept(horae_future_retain(done.get()));
    const auto inner = [](auto out) { return horae_future_all(nullptr, 0, std::move(out)); };
    const auto outer = [&](auto out) { return inner(std::move(out)); };
    assert_ok(outer(done.out()));
    assert_int_equal(freed, 0);
    kept.reset();
    assert_int_equal(freed, 1);
}

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(it_moves_resets_and_releases_as_a_unique_ptr_does),
        cmocka_unit_test(it_can_be_used_in_the_statement_that_fills_it),
        cmocka_unit_test(a_task_finds_its_own_future_in_the_handle),
        cmocka_unit_test(the_old_value_lasts_through_the_call_that_replaces_it),
        cmocka_unit_test(a_call_that_writes_nothing_leaves_it_empty),
        cmocka_unit_test(an_unfinished_promise_or_future_task_cancels_its_future),
        cmocka_unit_test(a_pool_finishes_its_tasks_which_may_still_use_its_handle),
        cmocka_unit_test(a_scheduler_ends_its_jobs_which_outlive_their_group_and_cron),
        cmocka_unit_test(a_queue_leaves_its_items_alone),
        cmocka_unit_test(a_store_keeps_its_handler_until_it_closes),
        cmocka_unit_test(the_old_value_is_released_once_through_a_wrapper),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
