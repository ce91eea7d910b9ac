/* When upkeep takes its steps, beside the batches and the leases. */
#include "store/upkeep.h"
#include "tests/support/support.h"

static const int64_t LEASE = 30 * HR_SECOND, NOW_IS = HR_SECOND;

static hr_replica replica;
static hr_upkeep upkeep;

static void note_batch(bool succeeded)
{
    hr_upkeep_note_batch(&upkeep, &(hr_batch_plan){0}, succeeded, NOW_IS);
}

static int start(void **state)
{
    (void)state;
    hr_replica_init(&replica, 1, LEASE, 1);
    hr_upkeep_init(&upkeep, &replica, false, 0);
    note_batch(true);
    return 0;
}

static bool step_is_due(bool batch_is_due)
{
    return hr_upkeep_due(&upkeep, NOW_IS, batch_is_due) <= NOW_IS;
}

static void steps_take_turns_with_batches_and_wait_while_those_fail(void **state)
{
    (void)state;
    assert_true(step_is_due(true));
    hr_upkeep_note_slice(&upkeep, hr_upkeep_next(&upkeep), HR_SLICE_LEFT_MORE, NOW_IS, NOW_IS);
    assert_true(!step_is_due(true) && step_is_due(false));
    note_batch(true);
    assert_true(step_is_due(true));
    note_batch(false);
    assert_false(step_is_due(false));
}

static void a_step_leaves_time_to_renew_the_leases(void **state)
{
    (void)state;
    static hr_claim claim = {.state = HR_CLAIM_RUNNING};
    claim.lease_ends = NOW_IS + LEASE / 3 * 2;
    hr_list_append(&replica.claims[HR_CLAIM_RUNNING], &claim.link);
    assert_true(step_is_due(false));
    assert_int_equal(hr_upkeep_deadline(&upkeep, NOW_IS), NOW_IS + LEASE / 3);
    claim.lease_ends = NOW_IS + LEASE / 3;
    assert_false(step_is_due(false));
}

static void and_to_write_the_runs_that_have_ended(void **state)
{
    (void)state;
    static hr_claim claim = {.state = HR_CLAIM_TO_WRITE};
    claim.lease_ends = NOW_IS + LEASE / 3 * 2;
    hr_list_append(&replica.claims[HR_CLAIM_TO_WRITE], &claim.link);
    assert_int_equal(hr_upkeep_deadline(&upkeep, NOW_IS), NOW_IS + LEASE / 3);
    claim.lease_ends = NOW_IS; /* its row has been locked for that long */
    assert_true(step_is_due(false));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(steps_take_turns_with_batches_and_wait_while_those_fail, start),
        cmocka_unit_test_setup(a_step_leaves_time_to_renew_the_leases, start),
        cmocka_unit_test_setup(and_to_write_the_runs_that_have_ended, start),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
