/* horae-jobs: looks at and changes the durable jobs in a database. This file picks the command. */
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/filters.h"
#include "cli/values.h"

typedef struct {
    const char *name;
    exit_status (*run)(const command_line *line);
    size_t least, most; /* operands */
    const char *takes;
    uint64_t options;
} command;

#define PUT_OPTIONS                                                                               \
    (OPTION_BIT(KEY) | OPTION_BIT(DELAY) | OPTION_BIT(AT) | OPTION_BIT(CRON) | OPTION_BIT(ZONE) | \
     OPTION_BIT(PERIOD) | OPTION_BIT(PRIORITY) | OPTION_BIT(ORDER) | OPTION_BIT(GROUP) |          \
     OPTION_BIT(LAST) | OPTION_BIT(IF_PRESENT))
#define CHANGE_OPTIONS (OPTION_BIT(DEAD) | OPTION_BIT(ALL) | OPTION_BIT(FORCE) | JOB_FILTERS)
#define SERVE_OPTIONS                                                                          \
    (OPTION_BIT(PORT) | OPTION_BIT(LISTEN) | OPTION_BIT(ALLOW_HOST) | OPTION_BIT(TOKEN_FILE) | \
     OPTION_BIT(READ_ONLY))
#define LIMIT_OPTIONS                                                                     \
    (OPTION_BIT(GROUP) | OPTION_BIT(AT_ONCE) | OPTION_BIT(INTERVAL) | OPTION_BIT(BURST) | \
     OPTION_BIT(NO_LIMITS))

/* Every command also takes --json. */
static const command commands[] = {
    {"counts", run_counts, 0, 0, "nothing more", 0},
    {"list", run_list, 0, 1, "at most a kind", JOB_FILTERS | OPTION_BIT(AFTER)},
    {"show", run_show, 1, 1, "one id", 0},
    {"history", run_history, 0, 1, "at most a kind", RUN_FILTERS | OPTION_BIT(JOB_ID)},
    {"schedules", run_schedules, 0, 1, "at most a kind", OPTION_BIT(RUN_NOW)},
    {"errors", run_errors, 0, 1, "at most a kind", 0},
    {"rules", run_rules, 0, 0, "nothing more", 0},
    {"replicas", run_replicas, 0, 0, "nothing more", 0},
    {"metrics", run_metrics, 0, 0, "nothing more", 0},
    {"put", run_put, 2, 2, "a kind and a payload, which is - for stdin or '' for none",
     PUT_OPTIONS},
    {"cancel", run_cancel, 2, 2, "a kind and a key; for an id, use remove --force", 0},
    {"retry", run_retry, 0, SIZE_MAX, "ids", CHANGE_OPTIONS},
    {"remove", run_remove, 0, SIZE_MAX, "ids", CHANGE_OPTIONS},
    {"pause", run_pause, 0, 1, "one kind", OPTION_BIT(GROUP) | OPTION_BIT(FOR_TIME)},
    {"resume", run_resume, 0, 1, "one kind", OPTION_BIT(GROUP)},
    {"limit", run_limit, 0, 1, "one kind", LIMIT_OPTIONS},
    {"serve", run_serve, 0, 0, "nothing more", SERVE_OPTIONS},
    {"init", run_init, 0, 0, "nothing more", 0},
};

static const command *find_command(const char *name)
{
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++)
        if (is_word(name, commands[i].name))
            return &commands[i];
    return NULL;
}

static const char *command_names(void)
{
    static char names[300];
    for (size_t i = 0, length = 0; i < COUNT_OF(commands); i++)
        length += (size_t)snprintf(names + length, sizeof names - length, "%s %s", i ? "," : "",
                                   commands[i].name);
    return names;
}

/* Finds the command, and checks its operands and options. The messages never quote an unexpected
 * word: it may be the rest of an unquoted connection string, and so hold a password. */
static const command *choose_command(const command_line *line)
{
    const command *const chosen = find_command(line->command ? line->command : "counts");
    if (find_command(line->database) && access(line->database, F_OK) != 0)
        refuse("the database comes first, and then the command");
    if (!chosen)
        refuse("after the database comes one of%s; a path or connection string that has spaces "
               "needs quotes",
               command_names());
    if (line->operand_count < chosen->least)
        refuse("%s takes %s", chosen->name, chosen->takes);
    if (line->operand_count > chosen->most)
        refuse("too many arguments, or a value with spaces that needs quotes: %s takes %s",
               chosen->name, chosen->takes);
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if (line->options[id] && id != JSON && !(chosen->options & OPTION_BIT(id)))
            refuse("%s does not take --%s%s", chosen->name, option_name(id),
                   id == DEAD ? "; " HOW_TO_LIST_DEAD : "");
    return chosen;
}

/* If a standard stream is closed, the database's socket could get its descriptor, and output would
 * go to the server. So each closed stream is opened on /dev/null, in the wrong direction, so that
 * using it still fails. */
static void hold_standard_streams(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 &&
            open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            exit(FAILED);
}

static void check_output(void)
{
    const bool failed_earlier = ferror(stdout);
    if (fclose(stdout) != 0)
        _exit((int)complain(FAILED, "cannot write to stdout: %s", strerror(errno)));
    if (failed_earlier)
        _exit((int)complain(FAILED, "cannot write to stdout"));
}

int main(int argc, char *argv[])
{
    hold_standard_streams();
    (void)setlocale(LC_CTYPE, "");
    (void)atexit(check_output);
    const command_line line = read_arguments(argc, argv);
    return (int)choose_command(&line)->run(&line);
}
