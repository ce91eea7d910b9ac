/* Finding a zone in the file system and the environment. */
#ifndef HR_CRON_ZONE_LOAD_H
#define HR_CRON_ZONE_LOAD_H

#include "cron/tzif.h"

#include <limits.h>
#include <stdio.h>

#define HR_LOCALTIME "/etc/localtime"

typedef struct {
    hr_zone zone;
    bool is_absent;      /* there is nothing at `path` yet, so the zone is UTC */
    char path[PATH_MAX]; /* the zone's file; empty for UTC or a POSIX rule */
} hr_found_zone;

/* Loads the TZif file at `path`, or takes it from zone_cache.h if the file has not changed. Does
 * not read the environment. */
hr_zone_result hr_zone_load_file(const char *path, hr_zone *zone);

/* Loads a zone by its IANA name, in any letter case, from $TZDIR or /usr/share/zoneinfo. UTC needs
 * no file. */
hr_zone_result hr_zone_load_named(hr_text name, hr_found_zone *found);

/* Opens tzdata.zi, the text that lists every name, from the same directory. NULL if it cannot. */
FILE *hr_zone_open_index(void);

/* Loads the zone that libc would use for this value of TZ, or the file `localtime` if `tz` is NULL.
 * Where libc would silently fall back to UTC, this fails, unless the reason is that `localtime`
 * does not exist. */
hr_zone_result hr_zone_load_machine(const char *tz, const char *localtime, hr_found_zone *found);

#endif
