/* The zones that were last read from files, so that a file which has not changed costs a stat.
 *
 * They are copies in static memory, so nothing stays allocated after the last cron is destroyed.
 * Any thread may call these, with no lock held. */
#ifndef HR_CRON_ZONE_CACHE_H
#define HR_CRON_ZONE_CACHE_H

#include "cron/zone.h"

#include <sys/stat.h>

/* Identifies one version of a file without reading it. A stamp of all zeros means "unknown", and
 * matches nothing. */
typedef struct {
    dev_t device;
    ino_t inode;
    time_t changed;
} hr_file_stamp;

hr_file_stamp hr_stamp_of_file(const struct stat *file);
hr_file_stamp hr_stamp_of_path(const char *path);

/* Whether both are known to be the same file, with the same contents. */
bool hr_stamps_match(hr_file_stamp a, hr_file_stamp b);

/* No zone in tzdata has more than HR_CACHED_TRANSITIONS. A zone with more is not cached. */
enum { HR_CACHED_ZONES = 128, HR_CACHED_TRANSITIONS = 320 };

/* Caches a copy of the zone, and evicts the oldest. `stamp` must be taken from the open file before
 * it is read. */
void hr_zone_cache_put(hr_file_stamp stamp, const hr_zone *zone);

/* Gives the caller its own copy. False if there is none, or memory ran out. */
bool hr_zone_cache_get(hr_file_stamp stamp, hr_zone *zone);

#endif
