#include "tests/faults/child.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77, SECONDS_TO_HANG = 120 };

void fail_child(const char *file, int line, const char *what)
{
    (void)fprintf(stderr, "%s:%d: not true in the child: %s\n", file, line, what);
    _exit(EXIT_FAILURE);
}

void skip_child(void)
{
    _exit(SKIPPED);
}

pid_t fork_child(void)
{
    (void)fflush(NULL);
    const pid_t child = fork();
    if (child == 0) {
        /* cmocka's handler would go on to the next test, in the child. */
        (void)signal(SIGSEGV, SIG_DFL);
        alarm(SECONDS_TO_HANG);
    }
    return child;
}

void assert_child_succeeds(pid_t child)
{
    assert_true(child > 0);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

void run_in_child(void (*body)(void))
{
    const pid_t child = fork_child();
    if (child == 0) {
        body();
        _exit(EXIT_SUCCESS);
    }
    assert_child_succeeds(child);
}

void check_pool_works(horae_executor *pool)
{
    probe record = {0};
    horae_future *future;
    CHECK(horae_submit(pool, probe_task(&record), &future) == HORAE_OK);
    CHECK(await_and_release(future) == HORAE_OK);
    CHECK(record.runs == 1 && record.cleanups == 1);
}
