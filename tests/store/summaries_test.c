/* The calls that tell how a store is doing. */
#include <stdio.h>
#include <stdlib.h>

#include "tests/store/rig.h"

#define LATER "4000000000000000" /* in 2096 */

static char text[2000];

__attribute__((format(printf, 1, 2))) static void append(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text + strlen(text), sizeof text - strlen(text), format, arguments);
    va_end(arguments);
}

/* Each kind with its due, future, retrying, blocked, running and dead jobs. */
static const char *standing(const replica *one)
{
    horae_stored_kind *kinds;
    size_t count;
    assert_ok(horae_store_kinds(one->store, &kinds, &count));
    text[0] = '\0';
    for (const horae_stored_kind *each = kinds; each < kinds + count; each++)
        append("%s %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 ";",
               each->kind, each->due, each->future, each->retrying, each->blocked, each->running,
               each->dead);
    free(kinds);
    return text;
}

static horae_stored_kind first_kind(const replica *one)
{
    horae_stored_kind *kinds;
    size_t count;
    assert_ok(horae_store_kinds(one->store, &kinds, &count));
    assert_true(count > 0);
    const horae_stored_kind first = kinds[0];
    free(kinds);
    return first;
}

/* Each cause, after "group-" if it is the group's, and then any job or limit that it names. */
static const char *waits_of(const replica *one, uint64_t id)
{
    static const char *const names[] = {"time",  "order", "members", "pause",
                                        "limit", "rate",  "replica"};
    horae_stored_wait *waits;
    size_t count;
    assert_ok(horae_store_waits(one->store, id, &waits, &count));
    text[0] = '\0';
    for (const horae_stored_wait *each = waits; each < waits + count; each++) {
        append("%s%s%s", each > waits ? " " : "", each->of_group ? "group-" : "",
               names[each->cause]);
        if (each->job || each->limit)
            append(":%" PRIu64, each->job + each->limit);
    }
    free(waits);
    return text;
}

static horae_stored_wait first_wait(const replica *one, uint64_t id)
{
    horae_stored_wait *waits;
    size_t count;
    assert_ok(horae_store_waits(one->store, id, &waits, &count));
    assert_true(count > 0);
    const horae_stored_wait first = waits[0];
    free(waits);
    return first;
}

static void note_replica(int id, const char *kind, int64_t minutes_ago)
{
    sql("INSERT INTO horae_replicas VALUES (%d, '%s', 'host', 77, %d, %" PRId64 ")", id, kind, id,
        now_us() - minutes_ago * MINUTE_US);
}

/* ---- kinds ---- */

static void each_job_is_in_one_count(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    assert_string_equal(standing(one), "");
    const char *const ways[] = {"'plain', 0, NULL, 0", "'crashed', 0, NULL, 1",
                                "'urgent', 2, NULL, 0", "'grouped', -1, 'g', 1"};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        const char *const rest[] = {"'waiting', 1, i - 1", "'waiting', " LATER ", 0",
                                    "'waiting', " LATER ", 2", "'running', " LATER ", 1",
                                    "'dead', 1, 3"};
        for (int j = 0; j < 5; j++) {
            char values[100];
            (void)snprintf(values, sizeof values, "%s, %s", ways[i], rest[j]);
            insert_jobs(j + 2, "kind, priority, group_name, crashes, state, due, attempts", values);
        }
    }
    assert_string_equal(
        standing(one),
        "crashed 2 3 4 0 5 6;grouped 2 3 4 0 5 6;plain 2 3 4 0 5 6;urgent 2 3 4 0 5 6;");
}

static void only_the_first_of_an_order_is_not_blocked(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "a", .order = "x");
    PUT(one, .kind = "b", .order = "x");
    PUT(one, .kind = "a", .order = "x", .delay = horae_hours(1), .priority = 1);
    PUT(one, .kind = "b", .order = "y", .delay = horae_hours(1));
    PUT(one, .kind = "b", .order = "y");
    const char *const expected = "a 1 0 0 1 0 0;b 0 1 0 2 0 0;";
    assert_string_equal(standing(one), expected);
    let_it_claim(one);
    assert_int_equal(count_jobs("has_turn"), 2);
    assert_memory_equal(standing(one), expected, strlen(expected));
}

static void a_last_job_is_blocked_by_any_member(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (id, kind, group_name, is_last, state, due) VALUES"
        " (1, 'end', 'g', true, 'waiting', 1), (2, 'row', 'g', false, 'waiting', 1),"
        " (3, 'row', 'g', false, 'dead', 1)");
    note_replica(1, "end", 0);
    assert_string_equal(standing(one), "end 0 0 0 1 0 0;row 1 0 0 0 0 1;");
    assert_int_equal(first_kind(one).oldest_wait.ns, 0);
    assert_string_equal(waits_of(one, 1), "members:3");
    assert_ok(horae_store_remove(one->store, 3));
    assert_string_equal(waits_of(one, 1), "members:2");
    assert_ok(horae_store_remove(one->store, 2));
    assert_string_equal(standing(one), "end 1 0 0 0 0 0;");
    assert_string_equal(waits_of(one, 1), "");
}

static void a_pause_blocks_the_jobs_that_are_due(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    insert_jobs(5, "kind, group_name, priority, due", "'k', 'g', i - 3, 1");
    insert_jobs(1, "kind, group_name, due", "'k', 'g', " LATER);
    insert_jobs(2, "kind, group_name, order_name, due", "'k', 'g', 'o', 1");
    insert_jobs(3, "kind, group_name, due", "'k', 'other', 1");
    assert_string_equal(standing(one), "k 9 1 0 1 0 0;");
    assert_ok(horae_store_pause(one->store, NULL, "g", HORAE_FOREVER));
    assert_string_equal(standing(one), "k 3 1 0 7 0 0;");
    assert_ok(horae_store_pause(one->store, "k", NULL, horae_hours(1)));
    assert_string_equal(standing(one), "k 0 1 0 10 0 0;");
    sql("UPDATE horae_rules SET paused_until = 1");
    assert_string_equal(standing(one), "k 9 1 0 1 0 0;");
}

static void the_oldest_wait_is_that_of_a_due_job(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    for (int priority = 0; priority <= 1; priority++) {
        sql("DELETE FROM horae_jobs");
        sql("INSERT INTO horae_jobs (kind, priority, due) VALUES ('k', %d, " LATER ")", priority);
        assert_int_equal(first_kind(one).oldest_wait.ns, 0);
        sql("INSERT INTO horae_jobs (kind, priority, due) VALUES ('k', %d, %" PRId64 ")", priority,
            now_us() - HOUR_US);
        assert_int_equal(first_kind(one).oldest_wait.ns / horae_hours(1).ns, 1);
        sql("INSERT INTO horae_jobs (kind, priority, due, written) VALUES ('k', %d, 0, %" PRId64
            ")",
            priority, now_us() - 2 * HOUR_US);
        assert_int_equal(first_kind(one).oldest_wait.ns / horae_hours(1).ns, 2);
    }
    sql("UPDATE horae_jobs SET due = -9223372036854775807");
    assert_int_equal(first_kind(one).oldest_wait.ns, INT64_MAX);
}

static void a_kind_without_jobs_is_known_by_its_traces(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    note_replica(1, "handled", 0);
    note_replica(2, "handled", 1);
    note_replica(3, "handled", 5);
    note_replica(3, "forsaken", 5);
    assert_ok(horae_store_pause(one->store, "paused", NULL, HORAE_FOREVER));
    assert_ok(horae_store_pause(one->store, NULL, "group", HORAE_FOREVER));
    sql("INSERT INTO horae_tallies VALUES (0, 'tallied', 1, 1, 1, 0, 0, 0, 0, 0)");
    sql("INSERT INTO horae_history (kind, ended, job, fence, attempt, slot, due, started, outcome,"
        " error, expires) VALUES ('recorded', 1, 1, 1, 1, 0, 1, 1, 'ok', 0, " LATER ")");
    assert_string_equal(
        standing(one),
        "handled 0 0 0 0 0 0;paused 0 0 0 0 0 0;recorded 0 0 0 0 0 0;tallied 0 0 0 0 0 0;");
    assert_int_equal(first_kind(one).replicas, 2);
}

/* ---- waits ---- */

static void a_job_waits_for_its_time_its_order_and_a_replica(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (id, kind, order_name, state, due) VALUES"
        " (1, 'k', 'o', 'dead', 1), (2, 'k', 'o', 'waiting', " LATER "),"
        " (3, 'k', 'o', 'waiting', 1), (4, 'k', NULL, 'running', " LATER ")");
    assert_string_equal(waits_of(one, 2), "time replica");
    assert_int_equal(first_wait(one, 2).until.unix_ns, INT64_C(4000000000000000000));
    note_replica(1, "k", 5);
    assert_string_equal(waits_of(one, 3), "order:2 replica");
    note_replica(2, "k", 1);
    let_it_claim(one);
    assert_string_equal(waits_of(one, 2), "time");
    assert_string_equal(waits_of(one, 3), "order:2");
    assert_string_equal(waits_of(one, 1), "");
    assert_string_equal(waits_of(one, 4), "");
    assert_string_equal(waits_of(one, UINT64_MAX), "");
}

static void a_job_waits_for_one_that_was_put_behind_a_run(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    uint64_t second = 0, last = 0;
    sql("INSERT INTO horae_jobs (id, kind, key, state, due) VALUES (1, 'k', 'a', 'running', " LATER
        ")");
    note_replica(1, "k", 0);
    PUT(one, .kind = "k", .key = "a", .order = "o", .group = "g");
    PUT(one, .kind = "k", .order = "o", .id = &second);
    PUT(one, .kind = "k", .group = "g", .last = true, .id = &last);
    assert_string_equal(waits_of(one, second), "order:1");
    assert_string_equal(waits_of(one, last), "members:1");
    assert_string_equal(standing(one), "k 0 0 0 2 1 0;");
}

static void a_job_waits_for_the_rules_of_its_kind_and_group(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (id, kind, group_name, state, due) VALUES"
        " (1, 'k', 'g', 'waiting', 1), (2, 'k', NULL, 'running', " LATER "),"
        " (3, 'other', 'g', 'running', " LATER "), (4, 'k', 'g', 'running', 1)");
    note_replica(1, "k", 0);
    horae_limits limits = {.limit = 2, .interval = horae_hours(1)};
    assert_ok(horae_store_set_limits(one->store, "k", NULL, &limits));
    assert_ok(horae_store_set_limits(one->store, NULL, "g", &limits));
    assert_string_equal(waits_of(one, 1), "");
    sql("UPDATE horae_jobs SET due = " LATER " WHERE id = 4");
    assert_string_equal(waits_of(one, 1), "limit:2 group-limit:2");
    sql("DELETE FROM horae_jobs WHERE id = 2");
    sql("UPDATE horae_rules SET paid_until = " LATER " WHERE kind = 'k'");
    assert_ok(horae_store_pause(one->store, NULL, "g", HORAE_FOREVER));
    assert_string_equal(waits_of(one, 1), "group-pause group-limit:2 rate");
    assert_int_equal(first_wait(one, 1).until.unix_ns, INT64_MAX);
}

/* ---- the other lists ---- */

static void rules_are_listed_as_they_were_set(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    const horae_limits limits = {.limit = 4, .interval = horae_ms(250), .burst = 3};
    assert_ok(horae_store_set_limits(one->store, NULL, "a", &limits));
    assert_ok(horae_store_pause(one->store, "z", NULL, HORAE_FOREVER));
    assert_ok(horae_store_pause(one->store, "over", NULL, horae_hours(1)));
    sql("UPDATE horae_rules SET paused_until = 1 WHERE kind <> 'z'");
    horae_stored_rule *rules;
    size_t count;
    assert_ok(horae_store_rules(one->store, &rules, &count));
    assert_int_equal(count, 2);
    assert_string_equal(rules[0].kind, "z");
    assert_null(rules[0].group);
    assert_int_equal(rules[0].paused_until.unix_ns, INT64_MAX);
    assert_null(rules[1].kind);
    assert_string_equal(rules[1].group, "a");
    assert_int_equal(rules[1].paused_until.unix_ns, 0);
    assert_int_equal(rules[1].limits.limit, 4);
    assert_int_equal(rules[1].limits.interval.ns, limits.interval.ns);
    assert_int_equal(rules[1].limits.burst, 3);
    free(rules);
}

static const char *errors_of(const replica *one, const char *kind)
{
    horae_stored_error *errors;
    size_t count;
    assert_ok(horae_store_errors(one->store, kind, &errors, &count));
    text[0] = '\0';
    for (const horae_stored_error *each = errors; each < errors + count; each++)
        append("%" PRIu64 " %s %d %s %s;", each->count, each->kind, each->error,
               each->reason ? each->reason : "-", each->explanation ? each->explanation : "-");
    free(errors);
    return text;
}

static void dead_jobs_are_grouped_by_kind_and_error(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    const char *const columns = "kind, state, last_error, reason, explanation";
    insert_jobs(2, columns, "'a', 'dead', 5, 'gave up', 'refused'");
    insert_jobs(1, columns, "'a', 'dead', 0, 'crashed', NULL");
    insert_jobs(3, columns, "'b', 'dead', 5, NULL, 'slow'");
    insert_jobs(9, columns, "'a', 'waiting', 5, NULL, 'not dead'");
    assert_string_equal(errors_of(one, NULL),
                        "3 b 5 - slow;2 a 5 gave up refused;1 a 0 crashed -;");
    assert_string_equal(errors_of(one, "b"), "3 b 5 - slow;");
    assert_string_equal(errors_of(one, "c"), "");
}

static const char *tallies_of(const replica *one, const char *kind, int since_seconds, int minutes)
{
    horae_stored_tally *tallies;
    size_t count;
    assert_ok(horae_store_tallies(one->store, kind,
                                  (horae_wall_time){horae_seconds(since_seconds).ns},
                                  horae_minutes(minutes), &tallies, &count));
    text[0] = '\0';
    for (const horae_stored_tally *each = tallies; each < tallies + count; each++)
        append("%" PRId64 " %s %" PRIu64 " %" PRIu64 " %" PRId64 " %" PRId64 " %" PRId64 " %" PRId64
               ";",
               each->start.unix_ns / horae_minutes(1).ns, each->kind, each->runs, each->failures,
               each->total_wait.ns / 1000, each->longest_wait.ns / 1000, each->total_run.ns / 1000,
               each->longest_run.ns / 1000);
    free(tallies);
    return text;
}

static void tallies_are_summed_over_replicas_and_steps(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_tallies VALUES (60000000, 'a', 1, 0, 2, 1, 30, 20, 7, 4),"
        " (60000000, 'a', 2, 0, 3, 0, 10, 5, 9, 8), (120000000, 'a', 1, 1, 1, 1, 1, 1, 1, 1),"
        " (300000000, 'b', 1, 2, 1, 0, 2, 2, 3, 3)");
    assert_string_equal(tallies_of(one, "a", 0, 1), "1 a 5 1 40 20 16 8;2 a 1 1 1 1 1 1;");
    assert_string_equal(tallies_of(one, NULL, 119, 5), "0 a 6 2 41 20 17 8;5 b 1 0 2 2 3 3;");
    assert_string_equal(tallies_of(one, NULL, 120, 5), "0 a 1 1 1 1 1 1;5 b 1 0 2 2 3 3;");
    sql("UPDATE horae_tallies SET total_wait = 9223372036854775807");
    assert_string_equal(tallies_of(one, "a", 0, 5), "0 a 6 2 9223372036854775 20 17 8;");
}

static void only_live_replicas_are_listed(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    note_replica(2, "a", 0);
    note_replica(1, "b", 2);
    note_replica(3, "a", 4);
    horae_stored_replica *replicas;
    size_t count;
    assert_ok(horae_store_replicas(one->store, &replicas, &count));
    assert_int_equal(count, 2);
    assert_int_equal(replicas[0].id, 1);
    assert_string_equal(replicas[0].kind, "b");
    assert_string_equal(replicas[0].host, "host");
    assert_int_equal(replicas[0].pid, 77);
    assert_int_equal(replicas[0].since.unix_ns, 1000);
    assert_true(replicas[0].seen.unix_ns < replicas[1].seen.unix_ns);
    free(replicas);
}

/* ---- what a filter has for these lists ---- */

static void recurring_jobs_are_found_with_their_streaks(void **state)
{
    (void)state;
    replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", .key = "once");
    PUT(one, .kind = "k", .key = "rate", .period = horae_hours(1));
    PUT(one, .kind = "k", .key = "cron", .cron = "0 3 29 2 *");
    HANDLE(one, "k", new_log("5", false), POLICY(.max_attempts = 1));
    assert_eventually(sql_integer("SELECT count(*) FROM horae_history") == 2);
    const horae_store_filter filter = {.recurring = true, .without_payloads = true};
    horae_stored_info *jobs;
    horae_stored_run *runs;
    size_t count;
    assert_ok(horae_store_find(one->store, &filter, &jobs, &count));
    assert_int_equal(count, 2);
    assert_string_equal(jobs[0].job.key, "rate");
    assert_int_equal(jobs[0].attempts, 0);
    assert_int_equal(jobs[0].streak, 1);
    assert_int_equal(jobs[1].streak, 0);
    free(jobs);
    assert_int_equal(horae_store_history(one->store, &filter, &runs, &count), HORAE_INVALID);
    assert_mentions(last_message(one), "recurring is for jobs");
}

static void a_preview_has_the_start_of_each_payload(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    PUT(one, .kind = "k", TEXT("a\0cdef"));
    PUT(one, .kind = "k", TEXT("gh"));
    const horae_store_filter filter = {.without_payloads = true, .preview = 3};
    horae_stored_info *jobs;
    size_t count;
    assert_ok(horae_store_find(one->store, &filter, &jobs, &count));
    assert_int_equal(count, 2);
    assert_int_equal(jobs[0].job.size, 6);
    assert_memory_equal(jobs[0].job.payload, "a\0c", 4);
    assert_string_equal(jobs[1].job.payload, "gh");
    free(jobs);
}

static void note_progress(void *context, size_t count)
{
    append("%s%zu", (const char *)context, count);
}

static void a_group_of_errors_is_removed_with_progress(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    insert_jobs(5003, "kind, state, last_error", "'k', 'dead', CASE WHEN i < 3 THEN 5 ELSE 0 END");
    const horae_store_filter filter = {
        .kind = "k", .exact_error = true, .progress = note_progress, .context = (char[]){"+"}};
    text[0] = '\0';
    assert_ok(horae_store_remove_all(one->store, &filter, NULL));
    assert_true(strncmp(text, "+500+", 5) == 0 && strcmp(strrchr(text, '+'), "+5001") == 0);
    assert_string_equal(errors_of(one, NULL), "2 k 5 - -;");
}

static void bad_arguments_are_refused(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    horae_stored_kind *kinds = (void *)text;
    horae_stored_error *errors;
    horae_stored_tally *tallies;
    size_t count = 1;
    assert_int_equal(horae_store_kinds(NULL, &kinds, &count), HORAE_INVALID);
    assert_true(!kinds && count == 0);
    assert_int_equal(horae_store_rules(one->store, NULL, &count), HORAE_INVALID);
    assert_int_equal(horae_store_errors(one->store, "", &errors, &count), HORAE_INVALID);
    assert_mentions(last_message(one), "a kind must be");
    for (int seconds = -60; seconds <= 90; seconds += 30)
        if (seconds != 60)
            assert_int_equal(horae_store_tallies(one->store, NULL, (horae_wall_time){0},
                                                 horae_seconds(seconds), &tallies, &count),
                             HORAE_INVALID);
    assert_mentions(last_message(one), "whole minutes");
}

static void a_job_whose_lease_has_ended_counts_as_due(void **state)
{
    (void)state;
    const replica *const one = DEFAULT_REPLICA;
    sql("INSERT INTO horae_jobs (kind, state, due) VALUES ('k', 'running', %" PRId64 ")",
        now_us() - HOUR_US);
    horae_stored_kind *kinds;
    size_t count;
    assert_ok(horae_store_kinds(one->store, &kinds, &count));
    assert_true(count == 1 && kinds->due == 1 && kinds->running == 0);
    assert_true(kinds->oldest_wait.ns >= horae_hours(1).ns);
    free(kinds);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(each_job_is_in_one_count),
        rig_test(only_the_first_of_an_order_is_not_blocked),
        rig_test(a_last_job_is_blocked_by_any_member),
        rig_test(a_pause_blocks_the_jobs_that_are_due),
        rig_test(the_oldest_wait_is_that_of_a_due_job),
        rig_test(a_kind_without_jobs_is_known_by_its_traces),
        rig_test(a_job_waits_for_its_time_its_order_and_a_replica),
        rig_test(a_job_waits_for_one_that_was_put_behind_a_run),
        rig_test(a_job_waits_for_the_rules_of_its_kind_and_group),
        rig_test(rules_are_listed_as_they_were_set),
        rig_test(dead_jobs_are_grouped_by_kind_and_error),
        rig_test(tallies_are_summed_over_replicas_and_steps),
        rig_test(only_live_replicas_are_listed),
        rig_test(recurring_jobs_are_found_with_their_streaks),
        rig_test(a_preview_has_the_start_of_each_payload),
        rig_test(a_group_of_errors_is_removed_with_progress),
        rig_test(bad_arguments_are_refused),
        rig_test(a_job_whose_lease_has_ended_counts_as_due),
    };
    return cmocka_run_group_tests(tests, rig_start, rig_stop);
}
