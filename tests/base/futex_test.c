/* Waiting on an address, as each back end must. */
#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/system.h"
#include "base/time.h"
#include "tests/base/support.h"

enum { SLEEPERS = 300 }; /* more than the portable table has buckets, so some share one */

static hr_futex words[SLEEPERS];
static atomic_int arrived;

static void *sleep_until_set(void *word)
{
    arrived++;
    while (atomic_load((hr_futex *)word) == 0)
        hr_futex_wait(word, 0, HR_NEVER);
    return NULL;
}

static void start_sleepers(pthread_t threads[SLEEPERS], size_t word_count)
{
    arrived = 0;
    for (size_t i = 0; i < word_count; i++)
        words[i] = 0;
    for (size_t i = 0; i < SLEEPERS; i++)
        threads[i] = spawn(sleep_until_set, &words[i % word_count]);
    AWAIT(arrived == SLEEPERS);
}

static void set_and_wake(hr_futex *word)
{
    *word = 1;
    hr_futex_wake(word);
}

static void a_wait_ends_at_its_limit_and_leaves_errno(void **state)
{
    (void)state;
    hr_futex word = 0;
    errno = EDOM;
    const int64_t until = hr_now() + 5 * HR_MS;
    int waits = 0;
    while (hr_futex_wait(&word, 0, until))
        waits++;
    assert_true(hr_now() >= until);
    assert_between(waits, 0, 3);
    assert_false(hr_futex_wait(&word, 0, HR_AT_ONCE));
    assert_true(hr_futex_wait(&word, 1, HR_NEVER));
    assert_true(hr_futex_wait(&word, 1, HR_NEVER - 1));
    hr_futex_wake(&word);
    assert_int_equal(errno, EDOM);
}

/* The latest sleeper first, so that it is never the first of its bucket by luck. */
static void a_wake_up_goes_to_a_sleeper_on_its_address(void **state)
{
    (void)state;
    pthread_t threads[SLEEPERS];
    start_sleepers(threads, SLEEPERS);
    for (size_t i = SLEEPERS; i-- > 0;) {
        set_and_wake(&words[i]);
        join(threads[i]);
    }
}

static void each_wake_up_on_one_address_finds_another_sleeper(void **state)
{
    (void)state;
    pthread_t threads[SLEEPERS];
    start_sleepers(threads, 1);
    for (size_t i = 0; i < SLEEPERS; i++)
        set_and_wake(&words[0]);
    for (size_t i = 0; i < SLEEPERS; i++)
        join(threads[i]);
}

static void *wake_until_set(void *word)
{
    while (atomic_load((hr_futex *)word) == 0)
        hr_futex_wake(word);
    return NULL;
}

static void a_child_can_wait_whatever_the_parents_threads_were_doing(void **state)
{
    (void)state;
    hr_futex word = 0;
    const pthread_t waker = spawn(wake_until_set, &word);
    for (int i = 0; i < 100; i++) {
        const pid_t child = fork();
        if (child == 0) {
            alarm(60); /* only turns a hang into a failure */
            hr_futex_wake(&word);
            _exit(hr_futex_wait(&word, 0, HR_AT_ONCE));
        }
        int status;
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_int_equal(status, 0);
    }
    word = 1;
    join(waker);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_ends_at_its_limit_and_leaves_errno),
        cmocka_unit_test(a_wake_up_goes_to_a_sleeper_on_its_address),
        cmocka_unit_test(each_wake_up_on_one_address_finds_another_sleeper),
        cmocka_unit_test(a_child_can_wait_whatever_the_parents_threads_were_doing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
