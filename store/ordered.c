#include "store/ordered.h"

void hr_ordered_add(hr_handler *handler)
{
    hr_group_use *use = handler->group_use;
    while (use && !hr_group_sets_order(use->group))
        use = use->parent;
    handler->ordered = use;
    if (!use)
        return;
    use->kinds++;
    hr_set_may_have_jobs(handler, true); /* a batch that is under way has not asked it */
}

int64_t hr_ordered_only(const hr_handler *handler)
{
    const hr_group_use *const use = handler->ordered;
    if (!use || !use->turn_kind)
        return 0;
    return use->turn_kind == handler ? use->turn_id : -1;
}

bool hr_ordered_is_out_of_turn(const hr_claim *claim)
{
    const int64_t only = hr_ordered_only(claim->handler);
    return only != 0 && only != claim->write.id;
}

bool hr_ordered_any_is_free(const hr_replica *replica)
{
    for (hr_link *link = replica->groups.next; link != &replica->groups; link = link->next) {
        const hr_group_use *const use = hr_group_use_of(link);
        if (use->kinds > 0 && use->counts[HR_CLAIM_QUEUED] > 0 &&
            hr_count_in(use->counts, HR_CLAIM_SUBMITTED, HR_CLAIM_VERIFYING) == 0)
            return true;
    }
    return false;
}

bool hr_ordered_may_start(const hr_claim *claim)
{
    const int64_t *const counts = claim->handler->ordered->counts;
    const hr_claim_state first = claim->on_probation ? HR_CLAIM_SUBMITTED : HR_CLAIM_SUSPECT;
    return hr_count_in(counts, first, HR_CLAIM_VERIFYING) == 0 && !hr_ordered_is_out_of_turn(claim);
}

void hr_ordered_note_move(const hr_claim *claim, hr_claim_state state)
{
    hr_group_use *const use = claim->handler->ordered;
    if (!use)
        return;
    if (state == HR_CLAIM_SUBMITTED || state == HR_CLAIM_THROTTLED)
        use->turn_kind = NULL;
    if (state == HR_CLAIM_TO_WRITE && claim->state >= HR_CLAIM_SUBMITTED &&
        claim->write.action == HR_REQUEUE && !claim->write.ends_slot) {
        use->turn_kind = claim->handler;
        use->turn_id = claim->write.id;
    }
}

/* Whether the kind may have jobs that come before those that other kinds have yet to place. */
static bool is_cut_off(const hr_handler *handler)
{
    return hr_ordered_with_others(handler) && !handler->ordered->turn_kind &&
           handler->claimed == 0 && handler->may_have_jobs;
}

bool hr_ordered_begin_placing(hr_replica *replica, const hr_batch *batch, hr_handler *const asked[])
{
    if (hr_list_empty(&replica->groups))
        return false;
    for (hr_link *link = replica->groups.next; link != &replica->groups; link = link->next)
        hr_group_use_of(link)->closed = false;
    for (hr_link *link = replica->handlers.next; link != &replica->handlers; link = link->next)
        if (is_cut_off(hr_handler_of(link)))
            hr_handler_of(link)->ordered->closed = true;
    bool any_gone = false;
    for (size_t i = 0; i < batch->cursor_count; i++) {
        const hr_cursor *const cursor = &batch->cursors[i];
        if (cursor->only_is_gone && hr_ordered_only(asked[i]) == cursor->only) {
            asked[i]->ordered->turn_kind = NULL;
            any_gone = true;
        }
    }
    return any_gone;
}

bool hr_ordered_may_keep(const hr_claim *claim)
{
    const hr_group_use *const use = claim->handler->ordered;
    return !use || (!use->closed && !hr_ordered_is_out_of_turn(claim));
}

void hr_ordered_note_placed(const hr_claim *claim, bool had_no_room)
{
    hr_handler *const handler = claim->handler;
    if (!handler->ordered)
        return;
    handler->claimed--;
    handler->ordered->closed |= had_no_room || is_cut_off(handler);
}
