/* Advice is a better error message, for text that was written for another scheduler or altered by a
 * word processor. It is looked for only after the parser has refused the text, so it does not
 * change what the parser accepts. */
#ifndef HR_CRON_ADVICE_H
#define HR_CRON_ADVICE_H

#include "cron/expression.h"

/* Replaces the error message in `report` if there is a better one. `refused` is as much as the
 * parser filled in before it refused. */
void hr_advise(const hr_report *report, horae_cron_dialect dialect, const hr_expression *refused);

/* A refused schedule, as each adviser sees it. */
typedef struct {
    hr_text zone;     /* from the prefix; empty without one */
    hr_text schedule; /* the rest, retyped in plain ASCII */
    bool is_cut;      /* its end is missing, so it can be named but not rewritten */
} hr_pasted;

/* If the text is written for AWS, or for systemd, that function writes the message and returns
 * true. */
bool hr_advise_on_aws(const hr_pasted *pasted, horae_cron_error *error);
bool hr_advise_on_systemd(const hr_pasted *pasted, horae_cron_error *error);

#endif
