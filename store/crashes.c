#include "store/crashes.h"

#include <stddef.h>

#include "base/time.h"

enum { MOST_PROMPT = 5, MOST_LATE = 25, SPACED_FROM = 20, LATE_UNIT = 10 };

hr_crashes hr_crashes_from_column(int64_t column)
{
    /* Only another program could have written a number beyond these bounds. */
    if (column >= 0 || column < -(int64_t)LATE_UNIT * MOST_LATE)
        return (hr_crashes){.prompt = hr_min(hr_max(column, 0), MOST_PROMPT)};
    const int64_t late = (LATE_UNIT - 1 - column) / LATE_UNIT;
    return (hr_crashes){.prompt = column + LATE_UNIT * late, .late = late};
}

int64_t hr_crashes_to_column(hr_crashes crashes)
{
    return crashes.prompt - LATE_UNIT * crashes.late;
}

bool hr_is_suspect(hr_crashes crashes)
{
    return crashes.prompt > 0 || crashes.late > 0;
}

bool hr_needs_trial(hr_crashes crashes)
{
    return crashes.prompt == MOST_PROMPT - 1;
}

const char *hr_crashes_verdict(hr_crashes crashes)
{
    if (crashes.prompt >= MOST_PROMPT)
        return "its process died, or lost its lease, five times in a row soon after it started";
    return crashes.late >= MOST_LATE ? "its process died, or lost its lease, 25 times in a row"
                                     : NULL;
}

/* The delay is up to two leases after the second loss, and up to four after the third. */
int64_t hr_crashes_backoff(hr_crashes crashes, int64_t lease, uint64_t random)
{
    if (crashes.prompt < 2 || crashes.prompt >= MOST_PROMPT - 1)
        return 0;
    return 1 + (int64_t)(random % (uint64_t)(lease << (crashes.prompt - 1)));
}

/* The spacing grows from 4 leases to 1,024. Once that is longer than the crasher takes, no
 * neighbour can start after it, and so none is blamed. */
int64_t hr_crashes_spacing(hr_crashes crashes, int64_t lease)
{
    return crashes.late < SPACED_FROM ? 0 : lease << 2 * (crashes.late - SPACED_FROM + 1);
}

int64_t hr_column_before_start(hr_crashes crashes)
{
    return hr_crashes_to_column(crashes) - 1;
}

/* The loss that made it a suspect counts as its first late one. */
int64_t hr_column_after_probation(hr_crashes crashes, bool excused)
{
    if (!hr_is_suspect(crashes))
        return 0;
    return hr_crashes_to_column((hr_crashes){.late = hr_max(crashes.late, 1) + !excused});
}
