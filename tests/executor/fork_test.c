/* What a forked child can do with what it inherits. */
#include "tests/executor/support.h"

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* cmocka cannot assert in a child, which instead exits with its failed check's line. */
#define CHECK(condition) ((condition) ? (void)0 : _exit(__LINE__))

static struct {
    horae_executor *pool;
    blocker busy;
    probe queued, refused;
    horae_future *done, *pending, *promised;
    horae_promise *promise;
} parent;

static int set_up(void **state)
{
    (void)state;
    parent.pool = new_executor(horae_single_thread());
    parent.done = submit(parent.pool, (horae_task){.fn = succeed});
    occupy(parent.pool, &parent.busy, 1);
    parent.pending = submit(parent.pool, probe_task(&parent.queued));
    assert_ok(horae_promise_create(&parent.promise, &parent.promised));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    finish(parent.pool, &parent.busy);
    horae_promise_release(parent.promise);
    horae_future_release(parent.promised);
    horae_future_release(parent.done);
    return await_and_release(parent.pending) != HORAE_OK;
}

static void assert_succeeds(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != 0)
        fail_msg("the child failed: line %d, wait status %#x", WEXITSTATUS(status), status);
}

static void in_child(void (*checks)(void))
{
    const pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        checks();
        _exit(0);
    }
    assert_succeeds(child);
}

static void use_the_pool(void)
{
    horae_executor *const pool = parent.pool;
    const horae_task task = probe_task(&parent.refused);
    CHECK(horae_execute(pool, task) == HORAE_SHUT_DOWN);
    CHECK(horae_future_then(parent.done, pool, task, NULL) == HORAE_SHUT_DOWN);
    CHECK(parent.refused.cleanups == 0);
    CHECK(horae_invoke_all(pool, &task, 1, HORAE_FOREVER, NULL) == HORAE_SHUT_DOWN);
    CHECK(horae_invoke_any(pool, &task, 1, HORAE_FOREVER, NULL) == HORAE_SHUT_DOWN);
    CHECK(parent.refused.cleanups == 2 && parent.refused.runs == 0);
    CHECK(horae_executor_prestart(pool) == HORAE_SHUT_DOWN);
    CHECK(horae_executor_resize(pool, 2, 2) == HORAE_SHUT_DOWN);
    CHECK(horae_executor_set_keep_alive(pool, NOW, true) == HORAE_SHUT_DOWN);
    CHECK(horae_executor_await_termination(pool, HORAE_FOREVER) == HORAE_SHUT_DOWN);
    CHECK(STATS(pool).threads == 0);
    CHECK(horae_executor_shutdown_now(pool) == 0);
    horae_executor_shutdown(pool);
    horae_executor_destroy(pool);
    CHECK(parent.queued.cleanups == 0);
}

static void an_inherited_pool_fails_fast(void **state)
{
    (void)state;
    in_child(use_the_pool);
}

static void use_the_futures(void)
{
    horae_future *const unfinished[] = {parent.pending, parent.promised};
    const horae_task task = probe_task(&parent.refused);
    horae_future *made;
    CHECK(horae_promise_set(parent.promise, NULL, NULL) == HORAE_SHUT_DOWN);
    horae_promise_release(parent.promise);
    for (size_t i = 0; i < COUNT_OF(unfinished); i++) {
        CHECK(horae_future_get(unfinished[i], HORAE_FOREVER, NULL) == HORAE_SHUT_DOWN);
        CHECK(horae_future_cancel_and_wait(unfinished[i]) == HORAE_SHUT_DOWN);
        CHECK(horae_future_then(unfinished[i], NULL, task, NULL) == HORAE_SHUT_DOWN);
        CHECK(horae_future_all(&unfinished[i], 1, &made) == HORAE_SHUT_DOWN);
        CHECK(!horae_future_is_done(unfinished[i]) && horae_future_error(unfinished[i]) == 0);
        horae_future_release(unfinished[i]);
    }
    CHECK(parent.queued.cleanups == 0 && parent.refused.cleanups == 0);

    void *result;
    CHECK(horae_future_get(parent.done, HORAE_FOREVER, &result) == HORAE_OK);
    CHECK(horae_future_then(parent.done, NULL, task, NULL) == HORAE_OK);
    CHECK(parent.refused.runs == 1);
    CHECK(horae_future_any(&parent.done, 1, &made) == HORAE_OK);
    CHECK(await_and_release(made) == HORAE_OK);
}

static void an_unfinished_future_never_ends_and_a_done_one_stays_usable(void **state)
{
    (void)state;
    in_child(use_the_futures);
}

static void use_a_new_pool(void)
{
    horae_executor *pool;
    horae_future *future;
    horae_executor_destroy(parent.pool);
    CHECK(horae_executor_create(NULL, &pool) == HORAE_OK);
    CHECK(horae_submit(pool, (horae_task){.fn = succeed}, &future) == HORAE_OK);
    CHECK(await_and_release(future) == HORAE_OK);
    horae_executor_destroy(pool);
}

static void a_new_pool_works_in_the_child(void **state)
{
    (void)state;
    if (UNDER_TSAN || is_emulated())
        skip(); /* neither can start a thread in the child of a threaded process */
    in_child(use_a_new_pool);
}

typedef struct {
    test_gate gate;
    pid_t parent, child;
} forker;

/* Keeps the child from flushing the parent's output, or checking its memory for leaks. */
static void exit_quietly(void)
{
    _exit(0);
}

static int fork_and_return(void *arg, horae_run *run)
{
    (void)run;
    forker *const self = arg;
    gate_pass(&self->gate);
    self->child = fork();
    if (self->child == 0)
        CHECK(atexit(exit_quietly) == 0);
    return self->child < 0;
}

static int check_in_parent(void *arg, horae_run *run)
{
    (void)run;
    CHECK(getpid() == ((forker *)arg)->parent);
    return 0;
}

static void a_child_that_returns_from_its_task_does_not_run_the_parents_queue(void **state)
{
    (void)state;
    if (UNDER_TSAN)
        skip(); /* its background thread would keep the child alive */
    forker made = {.parent = getpid()};
    horae_executor *const pool = new_executor(horae_single_thread());
    horae_future *const forked = submit(pool, (horae_task){.fn = fork_and_return, .arg = &made});
    assert_ok(horae_execute(pool, (horae_task){.fn = check_in_parent, .arg = &made}));
    gate_open(&made.gate);
    assert_ok(await_and_release(forked));
    horae_executor_destroy(pool);
    assert_succeeds(made.child);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_inherited_pool_fails_fast),
        cmocka_unit_test(an_unfinished_future_never_ends_and_a_done_one_stays_usable),
        cmocka_unit_test(a_new_pool_works_in_the_child),
        cmocka_unit_test(a_child_that_returns_from_its_task_does_not_run_the_parents_queue),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
