#include "cli/waits.h"

#include <inttypes.h>

#include "cli/format.h"

void write_wait(FILE *out, const horae_stored_wait *wait, horae_wall_time now)
{
    const char *const owner = wait->of_group ? "group" : "kind";
    switch (wait->cause) {
    case HORAE_WAITS_FOR_TIME:
        (void)fprintf(out, "Its time has not come: it is due %s.",
                      format_age(wait->until, now).text);
        break;
    case HORAE_WAITS_FOR_ORDER:
        (void)fprintf(out, "Job %" PRIu64 " is ahead of it in its order.", wait->job);
        break;
    case HORAE_WAITS_FOR_MEMBERS:
        (void)fprintf(out, "It runs last, and its group still has others, such as job %" PRIu64 ".",
                      wait->job);
        break;
    case HORAE_WAITS_FOR_PAUSE:
        (void)fprintf(out, "Its %s is paused %s.", owner, format_pause(wait->until, now).text);
        break;
    case HORAE_WAITS_FOR_LIMIT:
        (void)fprintf(out, "Its %s is at its limit of %" PRIu64 " running at once.", owner,
                      wait->limit);
        break;
    case HORAE_WAITS_FOR_RATE:
        (void)fprintf(out, "The rate of its %s allows the next start at %s.", owner,
                      format_time(wait->until).text);
        break;
    case HORAE_WAITS_FOR_REPLICA:
        (void)fputs("No live replica handles its kind.", out);
        break;
    }
}
