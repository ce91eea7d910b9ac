#include "store/pauses.h"

#include <stdlib.h>

#include "store/dispatch.h"

typedef struct {
    hr_link link;
    bool of_kind;
    char name[];
} pause_note;

/* A claim may also be waiting in the scheduler, as those that are prefetched into a group do. An
 * ordered group's is left there, since it would keep the group's turn for all of the pause. */
static void give_back(horae_store *store, bool of_kind, const char *name)
{
    const int64_t now = hr_clock_now(store->clock);
    HR_EACH_CLAIM (claim, &store->replica, HR_CLAIM_PREFETCHED, HR_CLAIM_THROTTLED) {
        const char *const own = of_kind ? claim->handler->kind : claim->info.job.group;
        if (!own || strcmp(own, name) != 0 || claim->state == HR_CLAIM_SUSPECT)
            continue;
        if (hr_claim_is_in(claim, HR_WAITING_STATES))
            hr_replica_give_back(&store->replica, claim, now);
        else if (claim->stop == HR_KEEP_GOING && !claim->handler->ordered)
            hr_replica_stop(&store->replica, claim, HR_WITHDRAW);
    }
}

/* A store that has a handler, and is not closing, has a poller that will free the note. This thread
 * withdraws the claims, since a group would start its next job before the poller had done so. */
void hr_note_pause(horae_store *store, const char *kind, const char *group)
{
    const char *const name = kind ? kind : group;
    const size_t size = strlen(name) + 1;
    hr_lock(&store->lock);
    if (!store->replica.closing && store->replica.handler_count > 0) {
        give_back(store, kind != NULL, name);
        pause_note *const note = malloc(sizeof *note + size);
        if (note) {
            note->of_kind = kind != NULL;
            memcpy(note->name, name, size);
            hr_list_append(&store->pauses, &note->link);
        }
        hr_store_wake(store);
        hr_send_withdrawals(store);
    }
    hr_unlock(&store->lock);
}

void hr_heed_pauses(horae_store *store)
{
    for (hr_link *link = store->pauses.next, *next; link != &store->pauses; link = next) {
        next = link->next;
        pause_note *const note = HR_CONTAINER(link, pause_note, link);
        if (!store->replica.closing) /* else they all go back */
            give_back(store, note->of_kind, note->name);
        free(note);
    }
    hr_list_init(&store->pauses);
}
