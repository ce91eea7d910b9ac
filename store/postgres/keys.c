#include "store/postgres/keys.h"

#include <stdlib.h>

#include "store/postgres/wire.h"
#include "store/sql/put.h"

static int compare_keys(const hr_put *one, const hr_put *other)
{
    const int by_kind = strcmp(one->job->kind, other->job->kind);
    return by_kind ? by_kind : strcmp(one->job->key, other->job->key);
}

static int by_key(const void *one, const void *other)
{
    const hr_put *const first = ((const hr_pg_keyed *)one)->put;
    const hr_put *const second = ((const hr_pg_keyed *)other)->put;
    const int order = compare_keys(first, second);
    return order ? order : (first > second) - (first < second);
}

/* Whether the `earlier` job can be dropped, because the `later` one with its key undoes it. Such
 * jobs are dropped because changing one row many times in a transaction takes quadratic time. */
static bool is_overtaken(const hr_pg_keyed *earlier, const hr_put *later)
{
    const horae_stored_job *const job = earlier->put->job;
    return !job->id && (later->job->if_present == HORAE_PUT_REPLACE ||
                        (earlier->follows && job->if_present == HORAE_PUT_UPDATE));
}

/* Goes through the keyed jobs in order of key. In `given` it clears those that make no difference.
 * In `sorted` it leaves one job for each key. */
static bool drop_repeats(hr_pg_keys *self, hr_call *call, const hr_put puts[], size_t keyed)
{
    hr_pg_keyed *latest = NULL;
    bool in_order = true;
    for (size_t i = 0; i < keyed; i++) {
        const hr_put *const put = self->sorted[i].put;
        hr_pg_keyed *const each = &self->given[put - puts];
        if (!latest || compare_keys(latest->put, put) != 0) {
            in_order &= !latest || latest < each;
            self->sorted[self->lock_count++].put = put;
        } else if (put->job->if_present == HORAE_PUT_KEEP) {
            each->put = NULL;
            continue;
        } else if (!is_overtaken(latest, put)) {
            each->follows = latest->put;
        } else if (hr_put_recurs(latest->put) && !hr_put_recurs(put)) {
            return hr_refuse_one_off(call, (size_t)(put - puts));
        } else {
            each->follows = latest->follows;
            latest->put = NULL;
        }
        latest = each;
    }
    if (in_order)
        self->lock_count = 0;
    return true;
}

bool hr_pg_sort_keys(hr_pg_keys *self, hr_call *call, const hr_put puts[], size_t count)
{
    *self = (hr_pg_keys){.given = calloc(2 * count + 1, sizeof *self->given)};
    if (!self->given)
        return hr_pg_refuse(call, "out of memory");
    self->sorted = self->given + count;
    size_t keyed = 0;
    for (size_t i = 0; i < count; i++) {
        self->given[i].put = &puts[i];
        self->wants_ids |= puts[i].job->id != NULL;
        if (puts[i].job->key)
            self->sorted[keyed++].put = &puts[i];
    }
    self->any = keyed > 0;
    qsort(self->sorted, keyed, sizeof *self->sorted, by_key);
    if (!drop_repeats(self, call, puts, keyed))
        return false;
    for (size_t i = 0; i < count; i++)
        if (self->given[i].put)
            self->given[self->count++] = self->given[i];
    return true;
}
