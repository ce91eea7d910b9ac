#include "tests/store/ledger/fleet.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *books_at;
static pid_t processes[REPLICAS];

void fleet_start(const char *books_path)
{
    books_at = books_path;
    for (int i = 0; i < REPLICAS; i++)
        replica_start(i);
}

void fleet_disband(void)
{
    for (int i = 0; i < REPLICAS; i++)
        if (processes[i] > 0 && kill(processes[i], SIGKILL) == 0)
            waitpid(processes[i], NULL, 0);
}

void replica_start(int index)
{
    books->leave[index] = false;
    books->putting[index] = 0;
    books->rank_held[index] = 0;
    processes[index] = fork();
    if (processes[index] == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl("/proc/self/exe", "replica", books_at, (char[]){(char)('0' + index), '\0'}, NULL);
        _exit(127);
    }
    assert_true(processes[index] > 0);
}

void replica_signal(int index, int signal)
{
    assert_true(processes[index] > 0);
    assert_int_equal(kill(processes[index], signal), 0);
}

/* Whether it has ended, or stopped if `options` asks for that. */
static bool has_changed(int index, int options, int *status)
{
    if (processes[index] <= 0 || waitpid(processes[index], status, WNOHANG | options) <= 0)
        return false;
    if (!WIFSTOPPED(*status))
        processes[index] = 0;
    return true;
}

void replica_kill(int index)
{
    int status;
    replica_signal(index, SIGKILL);
    assert_eventually(has_changed(index, 0, &status));
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

void replica_dismiss(int index)
{
    int status;
    books->leave[index] = true;
    assert_eventually(has_changed(index, 0, &status));
    assert_int_equal(status, 0);
}

long replica_memory_kib(int index)
{
    char line[200];
    long kib = 0;
    (void)snprintf(line, sizeof line, "/proc/%d/status", processes[index]);
    FILE *const file = fopen(line, "r");
    assert_non_null(file);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "RssAnon:", 8) == 0)
            kib = strtol(line + 8, NULL, 10);
    (void)fclose(file);
    return kib;
}

int fleet_check(void)
{
    for (int i = 0, status; i < REPLICAS; i++) {
        if (!has_changed(i, WUNTRACED, &status))
            continue;
        if (!WIFSTOPPED(status))
            fail_msg("replica %d ended by itself, with the wait status %#x", i, (unsigned)status);
        return i;
    }
    return -1;
}
