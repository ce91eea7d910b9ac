#include "cron/cron.h"

#include <stdlib.h>

#include "base/references.h"
#include "cron/calendar.h"
#include "cron/next.h"
#include "cron/parsed.h"

bool hr_cron_next_under(const horae_cron *cron, const hr_rules *rules, horae_wall_time after,
                        horae_wall_time *next)
{
    const int64_t from = hr_floor_div(after.unix_ns, HR_SECOND) + 1;
    int64_t fire;
    if (!hr_next_fire(&cron->pattern, hr_rules_zone(rules), from, &fire))
        return false;
    next->unix_ns = fire * HR_SECOND;
    return true;
}

bool horae_cron_next(const horae_cron *cron, horae_wall_time after, horae_wall_time *next)
{
    return cron && next && hr_cron_next_under(cron, cron->rules, after, next);
}

hr_rules *hr_cron_rules(const horae_cron *cron)
{
    return hr_zone_source_rules(cron->source);
}

bool hr_cron_zone_can_change(const horae_cron *cron)
{
    return hr_zone_source_is_file(cron->source);
}

bool hr_cron_is_fixed_time(const horae_cron *cron)
{
    return cron->pattern.fixed_time;
}

uint64_t hr_cron_hash(const horae_cron *cron)
{
    return cron->hash;
}

horae_cron *hr_cron_retain(const horae_cron *cron)
{
    horae_cron *shared = (horae_cron *)cron; /* only the count changes */
    hr_add_reference(&shared->references);
    return shared;
}

void horae_cron_destroy(horae_cron *cron)
{
    if (!cron || !hr_drop_reference(&cron->references))
        return;
    hr_rules_release(cron->rules);
    hr_zone_source_leave(cron->source);
    free(cron);
}
