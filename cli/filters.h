/* The options that select jobs or runs. */
#ifndef HORAE_CLI_FILTERS_H
#define HORAE_CLI_FILTERS_H

#include <horae/store.h>

#include "cli/arguments.h"

#define RUN_FILTERS                                                               \
    (OPTION_BIT(KIND) | OPTION_BIT(KEY) | OPTION_BIT(ORDER) | OPTION_BIT(GROUP) | \
     OPTION_BIT(ERROR_CODE) | OPTION_BIT(LIMIT))
#define JOB_FILTERS (RUN_FILTERS | OPTION_BIT(STATE))

/* Builds a filter from the options, and exits if one is not valid. `kind` is a kind that was given
 * as an operand or by --dead, and not by --kind; it may be NULL. */
horae_store_filter read_filter(const command_line *line, const char *kind);

#endif
