#include "cron/zone_cache.h"

#include <stdlib.h>
#include <string.h>

#include "base/fork.h"
#include "base/time.h"

/* Guarded by hr_process_lock. The stamps are apart from the zones, so that a search touches no page
 * of a zone that was never kept. */
static hr_file_stamp stamps[HR_CACHED_ZONES];
static struct {
    hr_zone zone; /* but for its `transitions` */
    hr_transition transitions[HR_CACHED_TRANSITIONS];
} zones[HR_CACHED_ZONES];
static size_t oldest;

/* File times are coarse, so a file that has only just changed could change again and keep the same
 * time. Such a file gets the unknown stamp. */
hr_file_stamp hr_stamp_of_file(const struct stat *file)
{
    enum { COARSEST_SECONDS = 2 };
    const int64_t now = hr_system_time(CLOCK_REALTIME) / HR_SECOND;
    if (file->st_ctime >= now - COARSEST_SECONDS && file->st_ctime <= now + COARSEST_SECONDS)
        return (hr_file_stamp){0};
    return (hr_file_stamp){file->st_dev, file->st_ino, file->st_ctime};
}

hr_file_stamp hr_stamp_of_path(const char *path)
{
    struct stat file;
    return stat(path, &file) == 0 ? hr_stamp_of_file(&file) : (hr_file_stamp){0};
}

bool hr_stamps_match(hr_file_stamp a, hr_file_stamp b)
{
    return a.inode != 0 && a.inode == b.inode && a.device == b.device && a.changed == b.changed;
}

void hr_zone_cache_put(hr_file_stamp stamp, const hr_zone *zone)
{
    if (stamp.inode == 0 || zone->count > HR_CACHED_TRANSITIONS || !hr_count_forks())
        return;
    hr_lock(&hr_process_lock);
    stamps[oldest] = stamp;
    zones[oldest].zone = *zone;
    zones[oldest].zone.transitions = NULL;
    if (zone->count > 0)
        memcpy(zones[oldest].transitions, zone->transitions, zone->count * sizeof(hr_transition));
    oldest = (oldest + 1) % HR_CACHED_ZONES;
    hr_unlock(&hr_process_lock);
}

/* Nothing may be allocated under the lock, so the transitions go by way of `room`. */
static bool copy_out(hr_file_stamp stamp, hr_zone *zone, hr_transition room[HR_CACHED_TRANSITIONS])
{
    size_t at = 0;
    hr_lock(&hr_process_lock);
    while (at < HR_CACHED_ZONES && !hr_stamps_match(stamps[at], stamp))
        at++;
    if (at < HR_CACHED_ZONES) {
        *zone = zones[at].zone;
        memcpy(room, zones[at].transitions, zone->count * sizeof *room);
    }
    hr_unlock(&hr_process_lock);
    return at < HR_CACHED_ZONES;
}

bool hr_zone_cache_get(hr_file_stamp stamp, hr_zone *zone)
{
    hr_transition room[HR_CACHED_TRANSITIONS];
    hr_zone copy;
    if (!hr_count_forks() || !copy_out(stamp, &copy, room))
        return false;
    if (copy.count > 0) {
        copy.transitions = malloc(copy.count * sizeof *room);
        if (!copy.transitions)
            return false;
        memcpy(copy.transitions, room, copy.count * sizeof *room);
    }
    *zone = copy;
    return true;
}
