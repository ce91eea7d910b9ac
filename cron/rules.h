/* The zones that are in use in this process, each with one shared copy of its newest rules.
 *
 * Any thread may call these. Those that read no file and allocate nothing may be called under any
 * library lock but hr_process_lock. */
#ifndef HR_CRON_RULES_H
#define HR_CRON_RULES_H

#include "cron/cron.h"
#include "cron/zone_load.h"

/* A zone that is in use: where its rules come from, and the newest that were read there. */
typedef struct hr_zone_source hr_zone_source;

const hr_zone *hr_rules_zone(const hr_rules *rules);

/* Returns a number that rises with each call. Take one before reading a zone's file, so that a slow
 * reader cannot replace the rules that a later reader found. */
uint64_t hr_reading_ticket(void);

/* Registers a zone that was just loaded. Stores a reference to its source in `*source`, and one to
 * rules that equal the loaded ones in `*rules`. Takes ownership of `found->zone`, even when it
 * fails for lack of memory. The caller must hold no lock. */
bool hr_zone_source_join(hr_found_zone *found, uint64_t ticket, hr_zone_source **source,
                         hr_rules **rules);

void hr_zone_source_leave(hr_zone_source *source);

/* A reference to the newest rules. */
hr_rules *hr_zone_source_rules(const hr_zone_source *source);

bool hr_zone_source_is_file(const hr_zone_source *source);

#endif
