#include "cron/hash.h"

#include "base/random.h"

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash ^= value;
    return hr_random(&hash);
}

uint64_t hr_schedule_hash(const hr_pattern *pattern, hr_text zone_name)
{
    const uint64_t sets[] = {pattern->seconds,  pattern->minutes,  pattern->hours,
                             pattern->months,   pattern->years[0], pattern->years[1],
                             pattern->years[2], pattern->years[3]};
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof sets / sizeof *sets; i++)
        hash = mix(hash, sets[i]);
    for (int length = 28; length <= 31; length++) {
        for (int weekday = 0; weekday < 7; weekday++)
            hash = mix(hash, hr_days_select(&pattern->days, length, weekday));
    }
    for (; !hr_text_is_empty(zone_name); zone_name.at++)
        hash = mix(hash, (uint64_t)hr_upper(hr_text_peek(zone_name)));
    return hash;
}
