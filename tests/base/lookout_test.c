/* A crowd asleep on one lock. This program stands in for the futex calls, so it sees which sleeps
 * have a time limit, and decides when that runs out. */
#include "base/lock.h"
#include "base/time.h"
#include "tests/base/support.h"

enum { CROWD = 100 };

static pthread_mutex_t kernel = PTHREAD_MUTEX_INITIALIZER; /* guards changes to the next four */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static atomic_int asleep, asleep_with_limit;
static int wakes; /* that no sleeper has taken yet */
static bool limit_passed;

bool hr_futex_wait(hr_futex *word, uint32_t expected, int64_t until)
{
    const bool limited = until != HR_NEVER;
    bool woken = true;
    pthread_mutex_lock(&kernel);
    if (*word == expected) {
        asleep_with_limit += limited;
        asleep++;
        while (wakes == 0 && !(limited && limit_passed))
            pthread_cond_wait(&changed, &kernel);
        woken = wakes > 0;
        wakes -= woken;
        limit_passed = limit_passed && !limited;
        asleep--;
        asleep_with_limit -= limited;
    }
    pthread_mutex_unlock(&kernel);
    return woken;
}

bool hr_futex_wait_punctually(hr_futex *word, uint32_t expected, int64_t until)
{
    return hr_futex_wait(word, expected, until);
}

void hr_futex_wake(hr_futex *word)
{
    (void)word;
    pthread_mutex_lock(&kernel);
    wakes += wakes < asleep;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&kernel);
}

static void pass_the_limit(void)
{
    pthread_mutex_lock(&kernel);
    limit_passed = true;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&kernel);
}

static hr_mutex lock = {.rank = HR_RANK_TASK_SET};
static atomic_int served;

static void *take_a_turn(void *arg)
{
    hr_lock(&lock);
    served++;
    hr_unlock(&lock);
    return arg;
}

static void one_sleeper_has_a_limit_and_frees_all_whose_mark_was_erased(void **state)
{
    (void)state;
    for (int round = 1; round <= 2; round++) {
        pthread_t threads[CROWD];
        lock.state = HR_LOCKED;
        for (size_t i = 0; i < CROWD; i++)
            threads[i] = spawn(take_a_turn, NULL);
        assert_eventually(asleep == CROWD);
        assert_int_equal(asleep_with_limit, 1);

        lock.state = HR_UNLOCKED; /* as a holder does that saw no sleeper, and was then preempted */
        pass_the_limit();
        assert_eventually(served == round * CROWD);
        for (size_t i = 0; i < CROWD; i++)
            join(threads[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_sleeper_has_a_limit_and_frees_all_whose_mark_was_erased),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
