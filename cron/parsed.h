/* What a parsed cron holds. parse.c makes one, and cron.c uses it. */
#ifndef HR_CRON_PARSED_H
#define HR_CRON_PARSED_H

#include <stdatomic.h>

#include "cron/cron.h"
#include "cron/pattern.h"
#include "cron/rules.h"

struct horae_cron {
    atomic_size_t references;
    hr_pattern pattern;
    hr_zone_source *source;
    hr_rules *rules; /* as they were when it was parsed */
    uint64_t hash;
};

#endif
