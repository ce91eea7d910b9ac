/* What the whole process shares: the program's seed, and the lock that a fork holds. */
#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fork.h"
#include "base/random.h"
#include "tests/base/support.h"

static const char *host = "web-1";

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's names are reserved */
int gethostname(char *name, size_t size)
{
    return snprintf(name, size, "%s", host) < 0;
}

static uint64_t seed_of(const char *host_name, char *program)
{
    char *const own = program_invocation_short_name;
    host = host_name;
    program_invocation_short_name = program;
    const uint64_t seed = hr_program_seed();
    program_invocation_short_name = own;
    return seed;
}

static void the_seed_follows_the_host_and_the_program(void **state)
{
    (void)state;
    const uint64_t seed = seed_of("web-1", "backup");
    assert_int_equal(seed_of("web-1", "backup"), seed);
    assert_int_not_equal(seed_of("web-2", "backup"), seed);
    assert_int_not_equal(seed_of("web-1", "report"), seed);
    assert_int_not_equal(seed_of("web-", "1backup"), seed);
}

static int table[2]; /* whole when its halves are equal */
static atomic_bool half_written, forked;

static void *write_until_a_fork_waits(void *arg)
{
    hr_lock(&hr_process_lock);
    table[0]++;
    half_written = true;
    AWAIT(hr_process_lock.contenders > 0 || forked);
    table[1]++;
    hr_unlock(&hr_process_lock);
    AWAIT(forked); /* ThreadSanitizer would report a thread that had ended as the child's leak */
    return arg;
}

static void a_child_finds_the_tables_whole_and_their_lock_free(void **state)
{
    (void)state;
    assert_true(hr_count_forks());
    const unsigned generation = hr_generation;
    const pthread_t writer = spawn(write_until_a_fork_waits, NULL);
    AWAIT(half_written);
    const pid_t child = fork();
    if (child == 0) {
        const bool whole = hr_try_lock(&hr_process_lock) && table[0] == table[1];
        _exit(whole && hr_generation != generation ? 0 : 1);
    }
    forked = true;
    join(writer);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(hr_looks_free(&hr_process_lock));
    assert_int_equal(hr_generation, generation);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_seed_follows_the_host_and_the_program),
        cmocka_unit_test(a_child_finds_the_tables_whole_and_their_lock_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
