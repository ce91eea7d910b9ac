/* The expression that a refusal suggests. */
#ifndef HR_CRON_REWRITE_H
#define HR_CRON_REWRITE_H

#include "cron/text.h"

/* Starts zeroed. */
typedef struct {
    char string[256];
    size_t length;
    bool is_spoiled; /* it overflowed, or part of the original has no translation */
} hr_rewrite;

void hr_rewrite_add(hr_rewrite *rewrite, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void hr_rewrite_add_text(hr_rewrite *rewrite, hr_text text);

/* Starts a rewrite with a CRON_TZ= prefix, unless `zone` is empty. */
hr_rewrite hr_rewrite_in_zone(hr_text zone);

/* Whether the rewrite is not spoiled and `dialect` accepts it. An expression that the default
 * dialect accepts means the same in every other dialect that accepts it. */
bool hr_rewrite_is_valid(const hr_rewrite *rewrite, horae_cron_dialect dialect);

/* If the rewrite is valid and fits, sets the error message to `lead` and then the rewrite in
 * quotes. Returns whether it did. */
bool hr_rewrite_offer(const hr_rewrite *rewrite, horae_cron_dialect dialect, const char *lead,
                      horae_cron_error *error);

#endif
