/* The timers, against an array that is searched from end to end. */
#include "delayqueue/timers.h"

#include <stdlib.h>

#include "base/random.h"
#include "base/time.h"
#include "tests/support/support.h"

enum {
    MODELLED = 400,
    MANY = 50000,
    SLICE = 64,
};

static hr_timers timers;
static hr_entry entries[MANY];

static struct {
    bool held[MODELLED];
    int64_t deadline[MODELLED];
    hr_horizon promised; /* what an owner knows from the horizons that it was handed */
    int64_t now, last_deadline;
    uint64_t random, arrivals;
    bool crowded; /* most deadlines are close together, so that buckets outgrow a slice */
} model;

static uint64_t below(uint64_t limit)
{
    return hr_random(&model.random) % limit;
}

/* Any order of magnitude up to 2^bits. */
static int64_t some_distance(unsigned bits)
{
    return (int64_t)below(UINT64_C(1) << below(bits + 1));
}

static int64_t some_deadline(void)
{
    if (model.crowded && below(4) > 0)
        return (model.now | ((INT64_C(1) << 36) - 1)) - some_distance(22);
    switch (below(12)) {
    case 0:
        return HR_NEVER;
    case 1:
        return model.now;
    case 2:
        return hr_subtract(model.now, some_distance(62));
    case 3:
        return model.last_deadline;
    case 4:
        return hr_add(model.last_deadline, some_distance(26));
    case 5:
        return hr_subtract(model.last_deadline, some_distance(26));
    case 6:
        return hr_add(model.now, some_distance(63));
    default:
        return hr_add(model.now, some_distance(38));
    }
}

static hr_entry *earliest(void)
{
    hr_entry *first = NULL;
    for (size_t i = 0; i < MODELLED; i++)
        if (model.held[i] && (!first || hr_entry_precedes(&entries[i], first)))
            first = &entries[i];
    return first;
}

static void add_or_move(size_t i)
{
    const int64_t deadline = some_deadline();
    model.deadline[i] = model.last_deadline = deadline;
    hr_horizon horizon;
    if (model.held[i]) {
        horizon = hr_timers_move(&timers, &entries[i], deadline, model.now);
    } else {
        entries[i] = (hr_entry){.key = deadline, .sequence = HR_SEQUENCE(model.arrivals++)};
        horizon = hr_timers_add(&timers, &entries[i], model.now);
    }
    model.held[i] = true;
    model.promised.due = hr_min(model.promised.due, horizon.due);
    model.promised.work = hr_min(model.promised.work, horizon.work);
}

static void take_out(hr_entry *entry)
{
    hr_timers_remove(&timers, entry);
    model.held[entry - entries] = false;
}

static bool pour(int64_t now)
{
    const size_t before = timers.heap.count;
    const bool poured = hr_timers_pour(&timers, now);
    assert_between(timers.heap.count - before, 0, poured ? SLICE : 0);
    return poured;
}

static void pour_until_first_is_known(void)
{
    for (int slices = 0; timers.count > 0 && !hr_timers_first(&timers); slices++) {
        assert_true(pour(hr_timers_horizon(&timers).due));
        assert_between(slices, 0, 100 * MODELLED);
    }
    assert_ptr_equal(hr_timers_first(&timers), earliest());
}

/* As an owner does on waking. Afterwards it must be able to sleep. */
static void fire_what_is_due(void)
{
    for (int slices = 0; pour(model.now); slices++)
        assert_between(slices, 0, 100 * MODELLED);
    for (hr_entry *first; (first = earliest()) && first->key <= model.now;) {
        assert_ptr_equal(hr_timers_first(&timers), first);
        take_out(first);
    }
    model.promised = hr_timers_horizon(&timers);
    assert_true(model.promised.work > model.now);
}

typedef struct {
    unsigned visits[MODELLED];
    size_t left;
} tally;

static bool visit(hr_entry *entry, void *context)
{
    tally *const seen = context;
    seen->visits[entry - entries]++;
    return --seen->left > 0;
}

static void check_each(void)
{
    tally all = {.left = SIZE_MAX};
    hr_timers_each(&timers, visit, &all);
    for (size_t i = 0; i < MODELLED; i++)
        assert_int_equal(all.visits[i], model.held[i]);
    if (timers.count == 0)
        return;
    tally some = {.left = 1 + (size_t)below(timers.count)};
    hr_timers_each(&timers, visit, &some);
    assert_int_equal(some.left, 0);
}

typedef struct {
    hr_survey survey;
    unsigned finds[MODELLED];
} findings;

static void note_find(hr_survey *survey, const hr_entry *entry)
{
    HR_CONTAINER(survey, findings, survey)->finds[entry - entries]++;
}

/* It misses only what it says that it has left unopened, unless it gives up. */
static void check_survey(void)
{
    const int64_t until = some_deadline();
    const int steps = below(2) ? MODELLED : (int)below(8);
    findings seen = {.survey = {.until = until,
                                .longest_lead = below(2) ? HR_NEVER : 0,
                                .steps = steps,
                                .found = note_find}};
    const int64_t unopened = hr_timers_survey(&timers, &seen.survey);
    unsigned finds = 0;
    for (size_t i = 0; i < MODELLED; i++) {
        const bool wanted = model.held[i] && entries[i].key <= until;
        const bool owed = wanted && entries[i].key < unopened && seen.survey.steps >= 0;
        assert_between(seen.finds[i], owed, wanted);
        finds += seen.finds[i];
    }
    assert_between(finds, 0, steps);
    assert_true(seen.survey.steps >= 0 || steps < MODELLED);
}

static bool is_multiple(hr_entry *entry, void *divisor)
{
    return (size_t)(entry - entries) % *(size_t *)divisor == 0;
}

static void check_extract(size_t divisor)
{
    hr_link picked;
    hr_list_init(&picked);
    hr_timers_extract(&timers, is_multiple, &divisor, &picked);
    for (hr_link *link = picked.next; link != &picked; link = link->next) {
        const size_t i = (size_t)(hr_entry_of(link) - entries);
        assert_true(model.held[i] && i % divisor == 0);
        model.held[i] = false;
    }
    for (size_t i = 0; i < MODELLED; i += divisor)
        assert_false(model.held[i]);
}

static void check_against_model(void)
{
    assert_true(hr_timers_is_valid(&timers));
    size_t count = 0;
    for (size_t i = 0; i < MODELLED; i++) {
        count += model.held[i];
        if (model.held[i])
            assert_int_equal(entries[i].key, model.deadline[i]);
    }
    assert_int_equal(timers.count, count);
    const hr_entry *const first = earliest();
    const int64_t due = first ? first->key : HR_NEVER;
    const hr_horizon horizon = hr_timers_horizon(&timers);
    assert_true(horizon.work <= horizon.due && horizon.due <= due);
    assert_true(model.promised.work <= due && model.promised.due <= due);
    if (hr_timers_first(&timers) || !first) {
        assert_ptr_equal(hr_timers_first(&timers), first);
        assert_int_equal(horizon.due, due);
    }
}

static void take_a_step(size_t used)
{
    const size_t i = (size_t)below(used);
    const uint64_t choice = below(100);
    if (choice < 65) {
        add_or_move(i);
    } else if (choice < 80) {
        if (model.held[i])
            take_out(&entries[i]);
    } else if (choice < 86) {
        model.now += some_distance(model.crowded ? 33 : 38);
    } else if (choice < 91) {
        pour(model.now);
    } else if (choice < 96) {
        fire_what_is_due();
    } else if (choice < 98) {
        check_each();
        check_survey();
    } else if (choice < 99) {
        pour_until_first_is_known();
    } else {
        check_extract(1 + (size_t)below(20));
    }
}

static int set_up(void **state)
{
    (void)state;
    hr_timers_init(&timers);
    return !hr_heap_reserve(&timers.heap, MANY);
}

static int tear_down(void **state)
{
    (void)state;
    hr_timers_destroy(&timers);
    return 0;
}

static void random_runs_agree_with_the_model(void **state)
{
    (void)state;
    static const int64_t starts[] = {0, -(INT64_C(1) << 40), INT64_C(1) << 50, INT64_MAX / 2};
    static const size_t sizes[] = {3, 30, MODELLED};
    for (uint64_t seed = 0; seed < 24; seed++) {
        model.random = seed;
        model.now = model.last_deadline = starts[seed % 4];
        model.crowded = seed >= 12;
        model.promised = hr_timers_horizon(&timers);
        for (int step = 0; step < 3000; step++) {
            take_a_step(sizes[seed % 3]);
            check_against_model();
        }
        while (timers.count > 0) {
            pour_until_first_is_known();
            take_out(earliest());
        }
    }
}

static void add_many(int64_t first, int64_t spacing)
{
    for (size_t i = 0; i < MANY; i++) {
        entries[i] = (hr_entry){.key = first + (int64_t)i * spacing, .sequence = HR_SEQUENCE(i)};
        hr_timers_add(&timers, &entries[i], 0);
    }
    assert_true(hr_timers_is_valid(&timers));
    assert_int_equal(timers.heap.count, 0);
}

/* A bucket is a circular list, so its last entry is the one whose successor is not an entry. */
static size_t count_buckets(void)
{
    size_t count = 0;
    for (size_t i = 0; i < MANY; i++)
        count += (uintptr_t)entries[i].link.next - (uintptr_t)entries >= sizeof entries;
    return count;
}

static void mass_inserts_in_any_order_make_few_buckets(void **state)
{
    (void)state;
    /* Fifty seconds' worth, an hour away, where this many make a bucket 4.3 seconds wide. */
    for (int64_t spacing = -HR_MS; spacing <= HR_MS; spacing += HR_MS) {
        add_many(3600 * HR_SECOND, spacing);
        assert_between(count_buckets(), 1, spacing == 0 ? 1 : 13);
        for (size_t i = 0; i < MANY; i++)
            hr_timers_remove(&timers, &entries[i]);
        assert_int_equal(hr_timers_horizon(&timers).work, HR_NEVER);
    }
}

static size_t remove_and_move_some(void)
{
    size_t left = MANY;
    for (size_t i = 0; i < MANY; i++) {
        const uint64_t choice = below(4);
        if (choice == 0) {
            hr_timers_remove(&timers, &entries[i]);
            left--;
        } else if (choice == 1) {
            hr_timers_move(&timers, &entries[i], HR_SECOND + some_distance(36), 0);
        }
    }
    return left;
}

/* Only a population this large has hints and narrower buckets, and loses them as it drains. */
static void a_large_population_comes_out_in_order(void **state)
{
    (void)state;
    for (size_t i = 0; i < MANY; i++) {
        entries[i] = (hr_entry){.key = HR_SECOND + some_distance(34), .sequence = HR_SEQUENCE(i)};
        hr_timers_add(&timers, &entries[i], 0);
    }
    assert_non_null(timers.aids);
    size_t left = remove_and_move_some();
    for (const hr_entry *previous = NULL; left > 0; left--) {
        hr_entry *first;
        while (!(first = hr_timers_first(&timers)))
            assert_true(hr_timers_pour(&timers, hr_timers_horizon(&timers).due));
        assert_true(!previous || hr_entry_precedes(previous, first));
        hr_timers_remove(&timers, first);
        assert_true(left % 1000 != 0 || hr_timers_is_valid(&timers));
        previous = first;
    }
    assert_int_equal(timers.count, 0);
    assert_null(timers.aids);
}

static void a_large_bucket_is_poured_ahead_in_slices(void **state)
{
    (void)state;
    add_many(HR_SECOND, 0);
    const hr_horizon horizon = hr_timers_horizon(&timers);
    assert_int_equal(horizon.due, HR_SECOND);
    assert_between(horizon.work, 1, HR_SECOND - HR_MS);
    assert_false(pour(horizon.work - 1));
    while (timers.heap.count < MANY) {
        assert_null(hr_timers_first(&timers));
        assert_true(pour(horizon.work));
    }
    for (size_t i = 0; i < MANY; i++) {
        assert_ptr_equal(hr_timers_first(&timers), &entries[i]);
        hr_timers_remove(&timers, &entries[i]);
    }
}

static void postponed_entries_stay_out_of_the_heap(void **state)
{
    (void)state;
    add_many(HR_SECOND, 0);
    assert_false(hr_timers_postpone(&entries[0], HR_SECOND - 1));
    for (size_t i = 0; i < MANY; i++)
        assert_true(hr_timers_postpone(&entries[i], 60 * HR_SECOND));
    while (pour(HR_SECOND)) {
    }
    assert_int_equal(timers.heap.count, 0);
    assert_int_equal(hr_timers_horizon(&timers).due, 60 * HR_SECOND);
    assert_true(hr_timers_is_valid(&timers));
    entries[0].key = 0;
    assert_false(hr_timers_is_valid(&timers));
}

static bool count_visit(hr_entry *entry, void *visits)
{
    (void)entry;
    ++*(size_t *)visits;
    return true;
}

/* The model cannot show this: checking validity between its steps closes the gap. */
static void a_walk_straight_after_a_removal_misses_that_entry(void **state)
{
    (void)state;
    add_many(HR_SECOND, 0);
    size_t visits = 0;
    hr_timers_remove(&timers, &entries[5]);
    hr_timers_each(&timers, count_visit, &visits);
    assert_int_equal(visits, MANY - 1);

    hr_link picked;
    hr_list_init(&picked);
    hr_timers_remove(&timers, &entries[0]);
    hr_timers_extract(&timers, is_multiple, &(size_t){MANY}, &picked);
    assert_true(hr_list_empty(&picked));
}

static size_t count_hints(void)
{
    size_t count = 0;
    for (size_t i = 0; i < HR_HINTS; i++)
        count += timers.aids->hints[i] != NULL;
    return count;
}

static void no_hint_outlives_a_bucket_that_was_filed_into_from_many_distances(void **state)
{
    (void)state;
    enum { DISTANCES = 6 };
    const int64_t deadline = 100 * HR_SECOND;
    add_many(3600 * HR_SECOND, 0);
    const size_t before = count_hints();
    for (size_t i = 0; i < DISTANCES; i++) {
        hr_timers_remove(&timers, &entries[i]);
        entries[i].key = deadline;
        hr_timers_add(&timers, &entries[i], deadline - (HR_SECOND << i));
    }
    assert_int_equal(count_hints(), before + 1);
    for (size_t i = 0; i < DISTANCES; i++)
        hr_timers_remove(&timers, &entries[i]);
    entries[0].key = 3600 * HR_SECOND;
    hr_timers_add(&timers, &entries[0], 0);
    assert_int_equal(count_hints(), before);
}

static int64_t soon_after(int64_t now)
{
    return below(64) == 0 ? HR_NEVER : now + (int64_t)below(UINT64_C(1) << (24 + below(6)));
}

static hr_entry *owned[MANY];

static void free_owned(size_t index)
{
    hr_timers_remove(&timers, owned[index]);
    free(owned[index]);
    owned[index] = NULL;
}

/* Returns the last key that came out. */
static int64_t free_what_is_due(int64_t now, int64_t last_key)
{
    for (int slices = 0; hr_timers_horizon(&timers).work <= now;) {
        const hr_entry *const first = hr_timers_first(&timers);
        if (first && first->key <= now) {
            assert_true(first->key >= last_key);
            last_key = first->key;
            free_owned((size_t)(hr_entry_number(first) % MANY));
        } else {
            assert_true(pour(now) && ++slices < MANY);
        }
    }
    return last_key;
}

/* A horae_timer may be freed as soon as it is out, so AddressSanitizer sees any pointer that is
 * kept to one. Validity is checked only at the end, so that the gap stays open between calls. */
static void no_pointer_is_kept_to_an_entry_that_has_left(void **state)
{
    (void)state;
    static const size_t sizes[] = {5, 3000, MANY};
    model.random = 1;
    for (size_t round = 0; round < 3; round++) {
        int64_t now = -HR_SECOND / 8, last_key = now;
        for (uint64_t step = 0; step < 3 * MANY; step++) {
            const size_t i = (size_t)below(sizes[round]);
            if (!owned[i]) {
                assert_non_null(owned[i] = malloc(sizeof(hr_entry)));
                *owned[i] =
                    (hr_entry){.key = soon_after(now), .sequence = HR_SEQUENCE(step * MANY + i)};
                hr_timers_add(&timers, owned[i], now);
            } else if (below(3) == 0) {
                free_owned(i);
            } else {
                hr_timers_move(&timers, owned[i], soon_after(now), now);
            }
            now += (int64_t)below(HR_SECOND / 8 / sizes[round]);
            last_key = free_what_is_due(now, last_key);
        }
        assert_true(hr_timers_is_valid(&timers));
        for (size_t i = 0; i < MANY; i++) {
            assert_true(!owned[i] || owned[i]->key > now);
            if (owned[i])
                free_owned(i);
        }
    }
}

/* Files `count` entries again, ahead of all others. Returns how many of them went to the heap. */
static size_t pour_and_drain(size_t count, int64_t (*offset)(size_t index))
{
    for (size_t i = 0; i < count; i++) {
        hr_timers_remove(&timers, &entries[i]);
        entries[i].key = (INT64_C(1) << 32) + offset(i);
        hr_timers_add(&timers, &entries[i], 0);
    }
    assert_true(hr_timers_pour(&timers, hr_timers_horizon(&timers).due));
    assert_true(hr_timers_is_valid(&timers));
    const size_t in_heap = timers.heap.count;
    for (hr_entry previous = {.key = INT64_MIN}; count > 0; count--) {
        hr_entry *const first = hr_timers_first(&timers);
        assert_true(first && hr_entry_precedes(&previous, first));
        previous = *first;
        hr_timers_move(&timers, first, 3600 * HR_SECOND, 0);
    }
    return in_heap;
}

/* Over two buckets. */
static int64_t scattered(size_t index)
{
    return (int64_t)(index * 1237 % HR_MOST_SORTED) << 13;
}

static int64_t tied_in_fours(size_t index)
{
    return scattered(index / 4);
}

static int64_t half_in_a_crowd(size_t index)
{
    return index % 2 ? scattered(index) : 0;
}

static void small_buckets_are_sorted_whole_and_only_a_crowd_needs_the_heap(void **state)
{
    (void)state;
    add_many(3600 * HR_SECOND, 0);
    for (size_t count = 1; count <= HR_MOST_SORTED; count += count < 8 ? 1 : count) {
        assert_int_equal(pour_and_drain(count, scattered), 0);
        assert_int_equal(pour_and_drain(count, tied_in_fours), 0);
    }
    assert_int_equal(pour_and_drain(HR_MOST_SORTED, half_in_a_crowd), HR_MOST_SORTED / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(random_runs_agree_with_the_model, set_up, tear_down),
        cmocka_unit_test_setup_teardown(mass_inserts_in_any_order_make_few_buckets, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_large_population_comes_out_in_order, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_large_bucket_is_poured_ahead_in_slices, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(postponed_entries_stay_out_of_the_heap, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_walk_straight_after_a_removal_misses_that_entry, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            no_hint_outlives_a_bucket_that_was_filed_into_from_many_distances, set_up, tear_down),
        cmocka_unit_test_setup_teardown(no_pointer_is_kept_to_an_entry_that_has_left, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(
            small_buckets_are_sorted_whole_and_only_a_crowd_needs_the_heap, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
