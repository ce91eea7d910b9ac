/* The options that select jobs or runs. */
#ifndef HORAE_CLI_FILTERS_H
#define HORAE_CLI_FILTERS_H

#include <horae/store.h>

#include "cli/arguments.h"

#define RUN_FILTERS                                                               \
    (OPTION_BIT(KIND) | OPTION_BIT(KEY) | OPTION_BIT(ORDER) | OPTION_BIT(GROUP) | \
     OPTION_BIT(ERROR_CODE) | OPTION_BIT(LIMIT))
#define JOB_FILTERS (RUN_FILTERS | OPTION_BIT(STATE))

/* `kind` is one that was given in another way than by --kind, or NULL. Exits on a fault. */
horae_store_filter read_filter(const command_line *line, const char *kind);

#endif
