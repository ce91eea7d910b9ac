#include "futures/report.h"

#include <stdio.h>

#include "base/log.h"

enum { LONGEST_NAME = 200 };

void hr_write_cause(const char *explanation, char cause[HR_CAUSE_SIZE])
{
    const int length = snprintf(cause, HR_CAUSE_SIZE, "%s", explanation ? ": " : "");
    if (explanation)
        hr_escape(explanation, HR_LONGEST_EXPLANATION, false, cause + length);
}

static void report(const char *name, const char *what_happened, const char *explanation)
{
    char cause[HR_CAUSE_SIZE];
    hr_write_cause(explanation, cause);
    if (!name) {
        hr_log("an unnamed task %s%s", what_happened, cause);
        return;
    }
    char escaped[HR_ESCAPED_SIZE(LONGEST_NAME)];
    hr_escape(name, LONGEST_NAME, true, escaped);
    hr_log("task \"%s\" %s%s", escaped, what_happened, cause);
}

void hr_report_failure(const char *name, const hr_outcome *outcome, uint64_t streak)
{
    if (streak > 1)
        return;
    char failed[sizeof "failed with error -2147483648"];
    (void)snprintf(failed, sizeof failed, "failed with error %d", outcome->error);
    report(name, failed, outcome->explanation);
}

void horae_report_exception_(const char *name, const char *what)
{
    report(name, "threw", what);
}
