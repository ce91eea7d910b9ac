/* A small cron daemon. It runs the jobs of a crontab (see crontab.h) as child processes. It never
 * starts a command that is still running: if slots pass meanwhile, the command runs once more when
 * it ends.
 *
 * SIGHUP reloads the file. If a command is due to run and is still in the new file, that run is
 * kept. SIGTERM is passed on to the running jobs, which are killed if they outlast the grace
 * period.
 *
 * The scheduler is caller-driven, so tasks and signals all arrive in one loop and need no lock. */
#include "arguments.h"
#include "crontab.h"
#include "must.h"

#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <horae/horae.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "usage: cron_daemon [options] CRONTAB\n"
    "  --print     print what the file says, and run nothing\n"
    "  --seconds   schedules have six fields, seconds first\n"
    "  --grace MS  how long jobs get to end after SIGTERM; the default is 10000\n";

/* One line of the crontab, scheduled as a series. It survives reloads, and is freed once its line
 * has left the file and its child process has ended. */
typedef struct job {
    struct job *next;
    const entry *line; /* NULL once the line has left the file */
    bool in_new_file;  /* during a reload: the new file has its line */
    horae_future *series;
    horae_group *turns;    /* ordered, and shared by the jobs that have the same command */
    horae_promise *exited; /* NULL unless a child is running */
    pid_t pid;             /* that child, and its process group */
    char command[];
} job;

static struct {
    const char *path;
    bool seconds;
    horae_duration grace;
    horae_scheduler *scheduler;
    entry *crontab;
    job *jobs;
    bool stopping;
} state = {.grace = HORAE_SECONDS_INIT(10)};

/* A child inherits its parent's blocked and ignored signals, and would then never see SIGTERM. So
 * both are reset. */
static int spawn(char *const argv[], pid_t *pid)
{
    posix_spawnattr_t attributes;
    int error = posix_spawnattr_init(&attributes);
    if (error)
        return error;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                              POSIX_SPAWN_SETPGROUP);
    error = posix_spawn(pid, argv[0], NULL, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    return error;
}

/* Runs `env NAME=value... SHELL -c COMMAND`. */
static int spawn_line(const entry *line, pid_t *pid)
{
    size_t settings = 0;
    for (const entry *e = line->above; e; e = e->above)
        settings += !e->command;
    const char **const argv = calloc(settings + 5, sizeof *argv);
    if (!argv)
        return ENOMEM;

    const char *const shell = crontab_setting(line, "SHELL=");
    argv[0] = "/usr/bin/env";
    argv[settings + 1] = shell ? shell : "/bin/sh";
    argv[settings + 2] = "-c";
    argv[settings + 3] = line->command;
    for (const entry *e = line->above; e; e = e->above) {
        if (!e->command)
            argv[settings--] = e->text;
    }
    const int error = spawn((char *const *)argv, pid);
    free(argv);
    return error;
}

/* Starts the job's command. The run lasts until the child has ended. If the start fails, horae
 * reports that on stderr under the task's name, and the job stays scheduled. */
static int start_job(void *arg, horae_run *run)
{
    job *const j = arg;
    horae_promise *promise;
    horae_future *exited;
    if (horae_promise_create(&promise, &exited) != HORAE_OK)
        return ENOMEM;
    const int error =
        horae_run_finish_with(run, exited) == HORAE_OK ? spawn_line(j->line, &j->pid) : ENOMEM;
    horae_future_release(exited);
    if (error) {
        horae_promise_release(promise);
        return error;
    }
    j->exited = promise;
    printf("started %d for %" PRId64 ": %s\n", j->pid, horae_run_slot(run).unix_ns / 1000000000,
           j->command);
    return 0;
}

static void reap_children(void)
{
    for (job *j = state.jobs, *next; j; j = next) {
        next = j->next;
        int status;
        if (!j->exited || waitpid(j->pid, &status, WNOHANG) != j->pid)
            continue;
        if (WIFEXITED(status))
            printf("ended %d: status %d\n", j->pid, WEXITSTATUS(status));
        else
            printf("ended %d: signal %d\n", j->pid, WTERMSIG(status));
        horae_promise *const exited = j->exited;
        j->exited = NULL;
        horae_promise_set(exited, NULL, NULL); /* frees a job whose line has gone */
        horae_promise_release(exited);
    }
}

static horae_group *turns_of(const char *command)
{
    for (const job *j = state.jobs; j; j = j->next) {
        if (strcmp(j->command, command) == 0)
            return j->turns;
    }
    return NULL;
}

static void free_job(void *arg)
{
    job *const j = arg;
    job **link = &state.jobs;
    while (*link != j)
        link = &(*link)->next;
    *link = j->next;
    if (!turns_of(j->command))
        horae_group_destroy(j->turns);
    horae_future_release(j->series);
    free(j);
}

static horae_status add_job(const entry *line)
{
    const size_t size = strlen(line->command) + 1;
    job *const j = malloc(sizeof *j + size);
    if (!j)
        return HORAE_NO_MEMORY;
    *j = (job){
        .next = state.jobs, .line = line, .in_new_file = true, .turns = turns_of(line->command)};
    memcpy(j->command, line->command, size);
    state.jobs = j;

    horae_status status = HORAE_OK;
    if (!j->turns)
        status = horae_group_create(horae_scheduler_executor(state.scheduler),
                                    &(horae_group_options){.ordered = true}, &j->turns);
    const horae_task task = {.fn = start_job, .arg = j, .cleanup = free_job, .name = j->command};
    const horae_job_options options = {
        .trigger = HORAE_TRIGGER_CRON, .cron = line->cron, .group = j->turns};
    if (status == HORAE_OK)
        status = horae_schedule_job(state.scheduler, task, &options, &j->series);
    if (status != HORAE_OK)
        free_job(j);
    return status;
}

/* Gives the line to a job that has its command, or else to a new one. If the command has several
 * jobs, one with the same schedule is preferred. */
static horae_status place_line(const entry *line)
{
    job *found = NULL;
    for (job *j = state.jobs; j; j = j->next) {
        const bool fits = j->line && !j->in_new_file && strcmp(j->command, line->command) == 0;
        if (fits && (!found || strcmp(j->line->text, line->text) == 0))
            found = j;
    }
    if (!found)
        return add_job(line);
    found->line = line;
    found->in_new_file = true;
    return horae_series_set_cron(found->series, line->cron);
}

/* Replaces the crontab, and takes ownership of the new one. Jobs that are not in it are ended, but
 * a child process that one has started is left to finish. */
static void set_crontab(entry *crontab)
{
    for (const entry *e = crontab; e; e = e->above) {
        const horae_status status = e->command ? place_line(e) : HORAE_OK;
        if (status != HORAE_OK)
            warnx("cannot schedule %s: %s", e->command, horae_status_string(status));
    }
    for (job *j = state.jobs, *next; j; j = next) {
        next = j->next;
        if (j->in_new_file) {
            j->in_new_file = false;
        } else {
            j->line = NULL;
            horae_series_end(j->series); /* frees the job, now or when its child has ended */
        }
    }
    crontab_free(state.crontab);
    state.crontab = crontab;
}

/* Reads the crontab and applies it. If the file has an error, the old jobs stay as they are. */
static bool load(void)
{
    entry *crontab;
    if (!crontab_read(state.path, state.seconds, &crontab))
        return false;
    set_crontab(crontab);
    printf("loaded %s\n", state.path);
    return true;
}

static void signal_children(int signal)
{
    for (const job *j = state.jobs; j; j = j->next) {
        if (j->exited)
            kill(-j->pid, signal);
    }
}

static int end_grace(void *arg, horae_run *run)
{
    (void)arg;
    (void)run;
    signal_children(SIGKILL);
    return 0;
}

static void stop(void)
{
    printf("stopping\n");
    state.stopping = true;
    set_crontab(NULL);
    signal_children(SIGTERM);
    const horae_task task = {.fn = end_grace};
    if (horae_schedule(state.scheduler, task, state.grace, NULL) != HORAE_OK)
        signal_children(SIGKILL);
}

static void handle_signal(uint32_t signal)
{
    if (signal == SIGCHLD)
        reap_children();
    else if (state.stopping)
        return;
    else if (signal != SIGHUP)
        stop();
    else if (!load())
        warnx("keeping the old jobs");
}

static int open_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    (void)signal(SIGCHLD, SIG_DFL); /* if our parent ignored it, no child could be waited for */
    const int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        err(EXIT_FAILURE, "signalfd");
    return fd;
}

static int run_daemon(void)
{
    setlinebuf(stdout);
    if (!freopen("/dev/null", "r", stdin)) /* for the children */
        err(EXIT_FAILURE, "/dev/null");
    const int signals = open_signals();
    MUST(horae_scheduler_create(&(horae_scheduler_options){.caller_driven = true},
                                &state.scheduler));
    struct pollfd fds[] = {
        {.fd = signals, .events = POLLIN},
        {.fd = horae_scheduler_fd(state.scheduler), .events = POLLIN},
    };

    const bool loaded = load();
    while (loaded && (!state.stopping || state.jobs)) {
        if (poll(fds, 2, -1) < 0 && errno != EINTR)
            err(EXIT_FAILURE, "poll");
        MUST(horae_scheduler_run_due(state.scheduler, 0, NULL));
        struct signalfd_siginfo received;
        if (read(signals, &received, sizeof received) > 0)
            handle_signal(received.ssi_signo);
    }
    horae_scheduler_destroy(state.scheduler); /* does not wait out the grace period */
    return loaded ? EXIT_SUCCESS : EXIT_FAILURE;
}

static void print_entries(const entry *e)
{
    if (!e)
        return;
    print_entries(e->above);
    for (const char *c = e->text; *c != '\0'; c++) {
        const bool gap = e->command && strchr(BLANKS, *c);
        if (!gap || !strchr(BLANKS, c[1]))
            putchar(gap ? ' ' : *c);
    }
    if (e->command)
        printf(" -> %s", e->command);
    putchar('\n');
}

static int print_crontab(void)
{
    entry *crontab;
    if (!crontab_read(state.path, state.seconds, &crontab))
        return EXIT_FAILURE;
    print_entries(crontab);
    crontab_free(crontab);
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"print", no_argument, NULL, 'p'},
        {"seconds", no_argument, NULL, 's'},
        {"grace", required_argument, NULL, 'g'},
        {NULL, 0, NULL, 0},
    };
    bool print = false;
    int option;
    while ((option = getopt_long(argc, argv, "", known, NULL)) != -1 && option != '?') {
        if (option == 'p')
            print = true;
        else if (option == 's')
            state.seconds = true;
        else
            state.grace = horae_ms(number_argument("--grace", optarg, 0, INT32_MAX));
    }
    if (option == '?' || optind != argc - 1) {
        (void)fputs(usage, stderr);
        return EXIT_USAGE;
    }
    state.path = argv[optind];
    return print ? print_crontab() : run_daemon();
}
