#include "futures/report.h"

#include <horae/task.h>
#include <stdio.h>

#include "base/text.h"

enum { LONGEST_NAME = 200, LONGEST_EXCEPTION = 800 };

static void report(const char *name, const char *verb, const char *cause)
{
    if (!name) {
        (void)fprintf(stderr, "horae: an unnamed task %s %s\n", verb, cause);
        return;
    }
    char escaped[HR_ESCAPED_SIZE(LONGEST_NAME)];
    hr_escape(name, LONGEST_NAME, true, escaped);
    (void)fprintf(stderr, "horae: task \"%s\" %s %s\n", escaped, verb, cause);
}

void hr_report_failure(const char *name, int error, uint64_t streak)
{
    if (streak > 1)
        return;
    char number[sizeof "-2147483648"];
    (void)snprintf(number, sizeof number, "%d", error);
    report(name, "failed with error", number);
}

void horae_report_exception_(const char *name, const char *what)
{
    char escaped[HR_ESCAPED_SIZE(LONGEST_EXCEPTION)];
    hr_escape(what, LONGEST_EXCEPTION, false, escaped);
    report(name, "threw:", escaped);
}
