/* What the rest of the library needs from a parsed cron, beyond <horae/cron.h>. Any thread may call
 * these. */
#ifndef HR_CRON_CRON_H
#define HR_CRON_CRON_H

#include <horae/cron.h>

/* One zone's rules as they were at some time. Immutable and shared. */
typedef struct hr_rules hr_rules;

/* For an expression of the default dialect that horae_cron_parse has refused: whether that is
 * because this machine cannot load its zone. It reads a file, so no lock is held. */
bool hr_cron_lacks_zone(const char *expression, const char *zone);

/* Adds a reference, which horae_cron_destroy drops. Returns `cron`; cannot fail. */
horae_cron *hr_cron_retain(const horae_cron *cron);

/* A reference to the newest rules read so far for the cron's zone; it may outlive the cron. No I/O,
 * no allocation, cannot fail; may be called under any library lock. */
hr_rules *hr_cron_rules(const horae_cron *cron);

/* Both may be called under any library lock. The second ignores NULL. */
hr_rules *hr_rules_retain(hr_rules *rules);
void hr_rules_release(hr_rules *rules);

/* As horae_cron_next, under those rules. */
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

/* The same for the same schedule and zone name in every process and release, whatever tzdata says.
 */
uint64_t hr_cron_hash(const horae_cron *cron);

#endif
