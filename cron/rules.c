/* hr_process_lock guards the list of sources, so a forked child inherits it whole. Nothing is read,
 * allocated or freed under that lock. */
#include "cron/rules.h"

#include "base/fork.h"
#include "base/list.h"
#include "base/lock.h"
#include "cron/zone_cache.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/references.h"

struct hr_rules {
    atomic_size_t references;
    hr_zone zone;
};

/* hr_process_lock guards all but `path`, which never changes. */
struct hr_zone_source {
    hr_link link;
    size_t users;
    hr_rules *newest;
    uint64_t ticket;     /* of the reading that gave `newest` */
    hr_file_stamp stamp; /* of the file just before that reading */
    char path[];         /* empty for a zone that has no file */
};

/* Guarded by hr_process_lock. */
static hr_link sources = {&sources, &sources};
static uint64_t changes;

/* ---- rules ---- */

/* Takes over `zone`. NULL if memory ran out. */
static hr_rules *create_rules(hr_zone *zone)
{
    hr_rules *rules = malloc(sizeof *rules);
    if (!rules) {
        hr_zone_free(zone);
        return NULL;
    }
    atomic_init(&rules->references, 1);
    rules->zone = *zone;
    return rules;
}

hr_rules *hr_rules_retain(hr_rules *rules)
{
    hr_add_reference(&rules->references);
    return rules;
}

void hr_rules_release(hr_rules *rules)
{
    if (!rules || !hr_drop_reference(&rules->references))
        return;
    hr_zone_free(&rules->zone);
    free(rules);
}

const hr_zone *hr_rules_zone(const hr_rules *rules)
{
    return &rules->zone;
}

/* ---- sources ---- */

uint64_t hr_reading_ticket(void)
{
    static _Atomic uint64_t issued;
    return atomic_fetch_add_explicit(&issued, 1, memory_order_relaxed) + 1;
}

/* Makes `rules` the source's newest, unless a later reading got there first or nothing changed.
 * Takes over the caller's reference, and returns the reference that is left over, for the caller to
 * release. hr_process_lock is held. */
static hr_rules *offer(hr_zone_source *source, hr_rules *rules, uint64_t ticket,
                       hr_file_stamp stamp)
{
    if (ticket < source->ticket)
        return rules;
    source->ticket = ticket;
    source->stamp = stamp;
    if (hr_zone_equals(&source->newest->zone, &rules->zone))
        return rules;
    hr_rules *old = source->newest;
    source->newest = rules;
    changes++;
    return old;
}

/* Finds the source for `path`. Zones that have no file are told apart by their rules.
 * hr_process_lock is held. */
static hr_zone_source *find(const char *path, const hr_zone *zone)
{
    for (hr_link *link = sources.next; link != &sources; link = link->next) {
        hr_zone_source *source = HR_CONTAINER(link, hr_zone_source, link);
        if (strcmp(source->path, path) == 0 &&
            (hr_zone_source_is_file(source) || hr_zone_equals(&source->newest->zone, zone)))
            return source;
    }
    return NULL;
}

bool hr_zone_source_join(hr_found_zone *found, uint64_t ticket, hr_zone_source **source,
                         hr_rules **rules)
{
    const size_t path_size = strlen(found->path) + 1;
    hr_rules *fresh = create_rules(&found->zone);
    hr_zone_source *spare = fresh && hr_count_forks() ? calloc(1, sizeof *spare + path_size) : NULL;
    if (!spare) {
        hr_rules_release(fresh);
        return false;
    }
    memcpy(spare->path, found->path, path_size);

    hr_rules *left_over = NULL;
    hr_lock(&hr_process_lock);
    hr_zone_source *joined = find(found->path, &fresh->zone);
    if (!joined) {
        joined = spare;
        spare = NULL;
        joined->newest = hr_rules_retain(fresh);
        hr_list_append(&sources, &joined->link);
    }
    joined->users++;
    if (!found->is_absent)
        left_over = offer(joined, hr_rules_retain(fresh), ticket, (hr_file_stamp){0});
    *rules = hr_rules_retain(hr_zone_equals(&joined->newest->zone, &fresh->zone) ? joined->newest
                                                                                 : fresh);
    hr_unlock(&hr_process_lock);

    *source = joined;
    hr_rules_release(left_over);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot follow the count of references */
    hr_rules_release(fresh);
    free(spare);
    return true;
}

void hr_zone_source_leave(hr_zone_source *source)
{
    hr_lock(&hr_process_lock);
    const bool was_last = --source->users == 0;
    if (was_last)
        hr_unlink(&source->link);
    hr_unlock(&hr_process_lock);
    if (was_last) {
        hr_rules_release(source->newest);
        free(source);
    }
}

hr_rules *hr_zone_source_rules(const hr_zone_source *source)
{
    hr_lock(&hr_process_lock);
    hr_rules *rules = hr_rules_retain(source->newest);
    hr_unlock(&hr_process_lock);
    return rules;
}

bool hr_zone_source_is_file(const hr_zone_source *source)
{
    return source->path[0] != '\0';
}

/* ---- reading again ---- */

static void reload(hr_zone_source *source, hr_file_stamp before)
{
    const uint64_t ticket = hr_reading_ticket();
    const hr_file_stamp stamp = hr_stamp_of_path(source->path);
    hr_zone zone;
    if (hr_stamps_match(before, stamp) || hr_zone_load_file(source->path, &zone) != HR_ZONE_OK)
        return;
    hr_rules *fresh = create_rules(&zone);
    if (!fresh)
        return;
    hr_lock(&hr_process_lock);
    hr_rules *left_over = offer(source, fresh, ticket, stamp);
    hr_unlock(&hr_process_lock);
    hr_rules_release(left_over);
}

/* Returns a reference to the source after `previous`, or to the first for NULL, and drops the
 * reference to `previous`. A source stays in the list while it has a user, so the walk can release
 * the lock between sources. */
static hr_zone_source *move_on(hr_zone_source *previous, hr_file_stamp *stamp)
{
    hr_lock(&hr_process_lock);
    hr_link *link = previous ? previous->link.next : sources.next;
    hr_zone_source *next = NULL;
    if (link != &sources) {
        next = HR_CONTAINER(link, hr_zone_source, link);
        next->users++;
        *stamp = next->stamp;
    }
    hr_unlock(&hr_process_lock);
    if (previous)
        hr_zone_source_leave(previous);
    return next;
}

uint64_t hr_zones_reload(void)
{
    hr_witness_no_locks();
    if (!hr_count_forks())
        return 0; /* then no zone is in use either */
    hr_file_stamp stamp;
    for (hr_zone_source *source = move_on(NULL, &stamp); source; source = move_on(source, &stamp)) {
        if (hr_zone_source_is_file(source))
            reload(source, stamp);
    }
    hr_lock(&hr_process_lock);
    const uint64_t count = changes;
    hr_unlock(&hr_process_lock);
    return count;
}
