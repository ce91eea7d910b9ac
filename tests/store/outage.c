#include "tests/store/outage.h"

#include "store/store.h"

void assert_rides_out(void (*begin)(void), void (*end)(void), const char *cause)
{
    replica *const one = REPLICA(.lease = horae_hours(1));
    run_log *const log = new_log(NULL, true);
    HANDLE(one, "k", log, PLAINLY);
    for (int spell = 1; spell <= 2; spell++) {
        PUT(one, .kind = "k");
        assert_eventually(log->started == spell);
        const int before = one->errors;
        begin();
        assert_status(horae_store_put(one->store, JOB(.kind = "k"), 1), HORAE_STORE_FAILED);
        assert_eventually(one->errors > before);
        log->let_go++;
        assert_eventually(log->ended == spell);
        for (int i = 0; i < 5; i++)
            assert_status(horae_store_put(one->store, JOB(.kind = "k"), 1), HORAE_STORE_FAILED);
        assert_status(horae_store_remove(one->store, log->runs[spell - 1].id), HORAE_STORE_FAILED);
        assert_int_equal(one->errors, before + 1);
        assert_mentions(last_message(one), cause);
        end();
        assert_eventually(count_jobs("true") == 0);
    }
    assert_true(log->started == 2 && log->stops == 0 && one->failures == 0);
}

const char *put_within(const replica *self, horae_duration patience)
{
    static hr_call call;
    hr_engine *const engine = self->store->engine;
    call = (hr_call){.deadline = hr_deadline(patience), .now = now_us()};
    const hr_put put = {.job = JOB(.kind = "k"), .relative = true};
    return engine->ops->put(engine, &call, &put, 1, NULL) ? NULL : call.why;
}
