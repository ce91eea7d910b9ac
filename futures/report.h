/* The default failure hook. */
#ifndef HORAE_FUTURES_REPORT_H
#define HORAE_FUTURES_REPORT_H

#include "base/text.h"
#include "futures/task.h"

#define HR_CAUSE_SIZE (sizeof ": " + HR_ESCAPED_SIZE(HR_LONGEST_EXPLANATION))

/* Writes the end of a log line about a failure: a colon and the escaped explanation. Writes an
 * empty string if `explanation` is NULL. */
void hr_write_cause(const char *explanation, char cause[HR_CAUSE_SIZE]);

/* Logs one line if this is the first failure of a streak. `name` may be NULL. */
void hr_report_failure(const char *name, const hr_outcome *outcome, uint64_t streak);

#endif
