/* Splitting the command line into a database, a command, its operands and its options. */
#ifndef HORAE_CLI_ARGUMENTS_H
#define HORAE_CLI_ARGUMENTS_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    KEY,
    DELAY,
    AT,
    CRON,
    ZONE,
    PERIOD,
    STATE,
    DEAD,
    FORCE,
    JSON,
    KIND,
    ORDER,
    GROUP,
    ERROR_CODE,
    JOB_ID,
    LIMIT,
    AFTER,
    ALL,
    PRIORITY,
    LAST,
    IF_PRESENT,
    RUN_NOW,
    FOR_TIME,
    AT_ONCE,
    INTERVAL,
    BURST,
    NO_LIMITS,
    PORT,
    LISTEN,
    ALLOW_HOST,
    TOKEN_FILE,
    READ_ONLY,
    OPTION_COUNT,
} option_id;

#define OPTION_BIT(id) (UINT64_C(1) << (id))

typedef struct {
    const char *database;
    const char *command; /* NULL if there is none */
    char *const *operands;
    size_t operand_count;
    const char *options[OPTION_COUNT]; /* NULL if not given; "" for one that takes no value */
} command_line;

/* Splits the command line. Exits after --help or --version, or if the line is not valid. */
command_line read_arguments(int argc, char *argv[]);

/* Returns the operand of a command that takes at most one, or NULL if there is none. */
static inline const char *only_operand(const command_line *line)
{
    return line->operand_count > 0 ? line->operands[0] : NULL;
}

/* Returns the option's name, without its dashes. */
const char *option_name(option_id id);

#define HOW_TO_LIST_DEAD "to see dead jobs, use list --state dead"

#endif
