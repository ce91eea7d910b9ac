/* What a run saves for later attempts. */
#include "tests/store/rig.h"

typedef struct {
    run_log *log;
    char found[MOST_LOGGED]; /* by each run: the byte that had been saved, or '-' */
    atomic_int runs, status;
} saver;

static saver *new_saver(const char *errors, bool holds)
{
    static saver only;
    only = (saver){.log = new_log(errors, holds)};
    return &only;
}

/* Each run saves its number, as a digit from 1, when it is let go. */
static int save_number(void *context, horae_run *run)
{
    saver *const self = context;
    const horae_stored_info *const info = horae_run_stored(run);
    const char digit = (char)('1' + self->runs);
    self->found[self->runs] = (char)(info->saved_size == 1 ? *(const char *)info->saved : '-');
    const int error = logged(self->log, run);
    self->status = horae_run_save(run, &digit, 1);
    self->runs++;
    return error;
}

#define HANDLE_SAVER(replica, context, ...)                                                      \
    assert_ok(horae_store_handle((replica)->store,                                               \
                                 (horae_task){.name = "k", .fn = save_number, .arg = (context)}, \
                                 &(horae_job_options){POLICY(__VA_ARGS__)}))

static void later_attempts_get_it_and_saving_uses_none(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    saver *const self = new_saver("1", false);
    uint64_t id;
    PUT(one, .kind = "k", .key = "x", .id = &id);
    HANDLE_SAVER(one, self, .first_backoff = horae_ms(1), .max_attempts = 3);
    assert_eventually(count_jobs("state = 'dead' AND attempts = 3") == 1);
    assert_ok(horae_store_retry(one->store, id));
    assert_eventually(self->runs == 6 && count_jobs("state = 'dead'") == 1);
    PUT(one, .kind = "k", .key = "x"); /* another job, which starts afresh */
    assert_eventually(self->runs == 9);
    assert_string_equal(self->found, "-12345-78");
}

static void a_rescue_gets_it(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    saver *const self = new_saver("10", false);
    PUT(one, .kind = "k", .key = "r", .period = horae_hours(1));
    HANDLE_SAVER(one, self, .first_backoff = horae_minutes(1));
    assert_eventually(count_jobs("attempts = 1") == 1);
    sql("UPDATE horae_jobs SET state = 'running', held_by = 7, due = %" PRId64, now_us());
    assert_eventually(self->runs == 2);
    assert_string_equal(self->found, "-1");
}

static void a_stale_holder_saves_nothing(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    saver *const self = new_saver(NULL, true);
    PUT(one, .kind = "k");
    HANDLE_SAVER(one, self, .max_attempts = 1);
    assert_eventually(self->log->started == 1);
    sql("UPDATE horae_jobs SET fence = fence + 1, held_by = 7");
    self->log->let_go = 1;
    assert_eventually(self->runs == 1);
    assert_status(self->status, HORAE_TOO_LATE);
    assert_int_equal(count_jobs("saved IS NULL"), 1);
}

static void a_recurring_job_has_it_only_for_the_slot_in_hand(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    saver *const self = new_saver("1010", false);
    uint64_t id;
    PUT(one, .kind = "k", .key = "r", .period = horae_hours(1), .id = &id);
    HANDLE_SAVER(one, self, .first_backoff = horae_ms(1));
    assert_eventually(self->runs == 2 && count_jobs("state = 'waiting' AND saved IS NULL") == 1);
    assert_ok(horae_store_retry(one->store, id));
    assert_eventually(self->runs == 4);
    assert_string_equal(self->found, "-1-3");
}

static int save_at_the_limits(void *done, horae_run *run)
{
    static const char largest[HORAE_STORE_MAX_SAVED + 1] = "start";
    const horae_stored_info *const info = horae_run_stored(run);
    switch (horae_run_attempt(run)) {
    case 1:
        *(atomic_int *)done += horae_run_save(run, largest, sizeof largest) == HORAE_INVALID &&
                               horae_run_save(run, NULL, 1) == HORAE_INVALID &&
                               horae_run_save(run, largest, sizeof largest - 1) == HORAE_OK;
        return 1;
    case 2:
        *(atomic_int *)done += info->saved_size == HORAE_STORE_MAX_SAVED &&
                               memcmp(info->saved, largest, sizeof largest) == 0 &&
                               horae_run_save(run, NULL, 0) == HORAE_OK;
        return 1;
    default:
        *(atomic_int *)done += !info->saved && info->saved_size == 0;
        return 0;
    }
}

static void it_has_a_limit_and_can_be_cleared(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    static atomic_int done;
    PUT(one, .kind = "k");
    assert_ok(horae_store_handle(one->store,
                                 (horae_task){.name = "k", .fn = save_at_the_limits, .arg = &done},
                                 &(horae_job_options){POLICY(.first_backoff = horae_ms(1))}));
    assert_eventually(count_jobs("true") == 0);
    assert_int_equal(done, 3);
    assert_status(horae_run_save(NULL, "x", 1), HORAE_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(later_attempts_get_it_and_saving_uses_none),
        rig_test(a_rescue_gets_it),
        rig_test(a_stale_holder_saves_nothing),
        rig_test(a_recurring_job_has_it_only_for_the_slot_in_hand),
        rig_test(it_has_a_limit_and_can_be_cleared),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
