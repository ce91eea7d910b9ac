#include "cli/filters.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "cli/format.h"
#include "cli/messages.h"
#include "cli/values.h"

/* Returns the bit of the state that `word` names, or 0 if it names none. */
static unsigned state_bit(const char *word)
{
    for (horae_stored_state state = HORAE_STORED_WAITING; state <= HORAE_STORED_DEAD; state++)
        if (is_word(word, format_state(state)))
            return 1U << state;
    return 0;
}

static unsigned read_states(const char *text)
{
    char *const words = allocated(strdup(text));
    unsigned states = 0, bit = 1;
    for (char *rest = words; rest && bit != 0; states |= bit)
        bit = state_bit(strsep(&rest, ","));
    free(words);
    if (bit == 0)
        refuse("--state %s: a state is waiting, running or dead", quoted(text));
    return states;
}

horae_store_filter read_filter(const command_line *line, const char *kind)
{
    const char *const *const options = line->options;
    if (kind && options[KIND])
        refuse("the kind is given twice");
    horae_store_filter filter = {.kind = kind ? kind : options[KIND],
                                 .key = options[KEY],
                                 .order = options[ORDER],
                                 .group = options[GROUP],
                                 .exact_error = options[ERROR_CODE] != NULL};
    if (options[STATE])
        filter.states = read_states(options[STATE]);
    if (options[ERROR_CODE])
        filter.error = (int)read_integer("--error", options[ERROR_CODE], INT_MIN, INT_MAX);
    if (options[LIMIT])
        filter.limit = (size_t)read_integer("--limit", options[LIMIT], 1, INT_MAX);
    if (options[JOB_ID])
        filter.id = read_id(options[JOB_ID]);
    if (options[AFTER] && !is_word(options[AFTER], "0"))
        filter.after = read_id(options[AFTER]);
    return filter;
}
