/* What the rest of the library needs from a parsed cron, beyond <horae/cron.h>. Any thread may call
 * these. */
#ifndef HR_CRON_CRON_H
#define HR_CRON_CRON_H

#include <horae/cron.h>

/* One zone's rules as they were at some time. Immutable and shared. */
typedef struct hr_rules hr_rules;

/* Whether horae_cron_parse refused this expression, in the default dialect, because this machine
 * cannot load its zone. It reads a file, so the caller must hold no lock. */
bool hr_cron_lacks_zone(const char *expression, const char *zone);

/* Adds a reference, which horae_cron_destroy drops. Returns `cron`; cannot fail. */
horae_cron *hr_cron_retain(const horae_cron *cron);

/* Returns a reference to the newest rules read so far for the cron's zone. The reference may
 * outlive the cron. This does no I/O and no allocation, cannot fail, and may be called under any
 * library lock. */
hr_rules *hr_cron_rules(const horae_cron *cron);

/* Both may be called under any library lock. hr_rules_release ignores NULL. */
hr_rules *hr_rules_retain(hr_rules *rules);
void hr_rules_release(hr_rules *rules);

/* Finds the next fire time like horae_cron_next, but with `rules` for the zone. */
bool hr_cron_next_under(const horae_cron *cron, const hr_rules *rules, horae_wall_time after,
                        horae_wall_time *next);

/* Whether the zone comes from a file, and so can change. False for UTC or a POSIX TZ string; true
 * for a machine that has no /etc/localtime yet. */
bool hr_cron_zone_can_change(const horae_cron *cron);

/* Reads each zone that is in use again, from the same path, following symbolic links afresh. A file
 * that is missing, unreadable or corrupt leaves the old rules in force. One that has not changed
 * costs a stat. No lock held.
 *
 * Returns a count that rises whenever any zone's newest rules have changed, here or in a parse. */
uint64_t hr_zones_reload(void);

/* Whether neither the minute nor the hour starts with a star. */
bool hr_cron_is_fixed_time(const horae_cron *cron);

/* Returns a hash of the schedule and the zone's name. It is the same in every process and release,
 * and does not depend on tzdata. */
uint64_t hr_cron_hash(const horae_cron *cron);

#endif
