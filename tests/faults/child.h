/* Running part of a test in a child process, where cmocka's assertions cannot be used. */
#ifndef HORAE_TESTS_FAULTS_CHILD_H
#define HORAE_TESTS_FAULTS_CHILD_H

#include "tests/support/support.h"

#include <sys/types.h>

/* In a child, on any thread: unless the condition holds, says so and fails the child. */
#define CHECK(condition) ((condition) ? (void)0 : fail_child(__FILE__, __LINE__, #condition))
_Noreturn void fail_child(const char *file, int line, const char *what);

/* In a child: this machine cannot set the test up. */
_Noreturn void skip_child(void);

/* As fork, but a child that hangs is ended. Any thread. */
pid_t fork_child(void);

/* Asserts that the child exits with success, or skips the test if it asked for that. */
void assert_child_succeeds(pid_t child);

/* Both of those, around `body`. */
void run_in_child(void (*body)(void));

/* In a child: checks that the pool runs a task. */
void check_pool_works(horae_executor *pool);

#endif
