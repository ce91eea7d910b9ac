/* The characters that word processors, web pages and input methods put in place of ASCII. */
#ifndef HR_CRON_TYPOGRAPHY_H
#define HR_CRON_TYPOGRAPHY_H

#include "cron/rewrite.h"

typedef struct {
    hr_rewrite plain;
    const char *first; /* the first such character in the text; NULL if there is none */
    const char *name;  /* what it is, such as "an en dash" */
} hr_retyped;

/* Replaces each such character with ASCII. One space is left between words, and none around a
 * dash. */
hr_retyped hr_retype(hr_text text);

#endif
