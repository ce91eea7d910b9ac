-- The statements that horae 0.2.0 sends, from its source, with values in place of the parameters.
-- Each transaction has a heading. They fit the jobs in the dump.

-- claim the jobs of the kind "waiting"
SELECT j.id, j.kind, j.key, CASE WHEN CASE typeof(j.payload) WHEN 'blob' THEN length(j.payload) ELSE
    length(CAST(j.payload AS BLOB)) END <= 16777216 THEN j.payload END, j.cron, j.zone, j.period,
    j.attempts, j.last_error, j.slot, j.started, j.missed, j.streak, CASE WHEN j.cancelled = 1 OR
    j.next_due IS NOT NULL THEN 1 ELSE 0 END, (j.fence % 4000000000000000000 + 1), (j.crashes + CASE
    WHEN j.state = 'running' AND j.crashes < 1000 THEN 1 ELSE 0 END), j.due, j.written FROM
    horae_jobs j INDEXED BY horae_jobs_due WHERE kind = 'waiting' AND j.state <> 'dead' AND j.due <=
    1712377500000000 AND NOT (j.state = 'running' AND j.holder = 77) AND (j.crashes + CASE WHEN
    j.state = 'running' AND j.crashes < 1000 THEN 1 ELSE 0 END) < 2 ORDER BY due, id LIMIT 10;
UPDATE horae_jobs AS j SET crashes = (j.crashes + CASE WHEN j.state = 'running' AND j.crashes < 1000
    THEN 1 ELSE 0 END), state = 'running', fence = (j.fence % 4000000000000000000 + 1), slot = CASE
    WHEN j.slot = 0 AND j.cron IS NOT NULL THEN j.due ELSE j.slot END, holder = 77, due =
    1712377500000000 + 30000000, written = 1712377500000000 WHERE id = (SELECT max(id) FROM
    horae_jobs WHERE kind = 'waiting');
COMMIT;

-- finish the jobs 4 and 6
SELECT cancelled, next_due FROM horae_jobs WHERE id = 4 AND fence = 1 AND state = 'running';
DELETE FROM horae_jobs WHERE id = 4 AND fence = 1 AND state = 'running';
SELECT cancelled, next_due FROM horae_jobs WHERE id = 6 AND fence = 1 AND state = 'running';
UPDATE horae_jobs SET state = 'waiting', due = coalesce(next_due, due), next_due = NULL, cancelled =
    0, streak = 0, last_error = 0, written = 1712377500000000, slot = 0, started = 0, attempts = 0,
    missed = 0, crashes = 0, reason = NULL WHERE id = 6 AND fence = 1 AND state = 'running';
REPLACE INTO horae_jobs (kind, key, payload, cron, zone, period, due, written, fence) SELECT kind,
    key, payload, cron, zone, period, due, written, max(fence, 0) FROM horae_jobs WHERE id = 6 AND
    key IS NOT NULL;
COMMIT;

-- put a job with a key
INSERT INTO horae_jobs AS j (kind, key, payload, cron, zone, period, due, written) VALUES ('old',
    'a', x'66726f6d20302e32', NULL, NULL, NULL, 1712377500000000, 1712377500000000) ON CONFLICT
    (kind, key) WHERE key IS NOT NULL DO UPDATE SET payload = excluded.payload, cron =
    excluded.cron, zone = excluded.zone, period = excluded.period, reason = NULL, state = CASE WHEN
    j.state = 'dead' THEN 'waiting' ELSE j.state END, (fence, next_due, due, written, slot,
    attempts, crashes, streak, last_error) = (SELECT CASE WHEN same OR j.state = 'running' THEN
    j.fence ELSE -1 END, CASE WHEN same THEN j.next_due WHEN j.state = 'running' THEN excluded.due
    END, CASE WHEN same OR j.state = 'running' THEN j.due ELSE excluded.due END, CASE WHEN same OR
    j.state = 'running' THEN j.written ELSE excluded.written END, CASE WHEN same OR j.state =
    'running' THEN j.slot ELSE excluded.slot END, CASE WHEN same OR j.state = 'running' THEN
    j.attempts ELSE excluded.attempts END, CASE WHEN same OR j.state = 'running' THEN j.crashes ELSE
    excluded.crashes END, CASE WHEN same OR j.state = 'running' THEN j.streak ELSE excluded.streak
    END, CASE WHEN same OR j.state = 'running' THEN j.last_error ELSE excluded.last_error END FROM
    (SELECT ((excluded.cron IS NOT NULL OR excluded.period IS NOT NULL) AND j.state <> 'dead' AND
    (j.cancelled = 0 OR j.next_due IS NOT NULL) AND coalesce(j.cron, '') = coalesce(excluded.cron,
    '') AND coalesce(j.zone, 'UTC') = coalesce(excluded.zone, 'UTC') AND coalesce(j.period, 0) =
    coalesce(excluded.period, 0)) AS same) s) WHERE NOT ((excluded.cron IS NOT NULL OR
    excluded.period IS NOT NULL) AND j.state <> 'dead' AND (j.cancelled = 0 OR j.next_due IS NOT
    NULL) AND coalesce(j.cron, '') = coalesce(excluded.cron, '') AND coalesce(j.zone, 'UTC') =
    coalesce(excluded.zone, 'UTC') AND coalesce(j.period, 0) = coalesce(excluded.period, 0)) OR
    j.payload <> excluded.payload;
REPLACE INTO horae_jobs (kind, key, payload, cron, zone, period, due, written, fence) SELECT kind,
    key, payload, cron, zone, period, due, written, max(fence, 0) FROM horae_jobs WHERE id = (SELECT
    id FROM horae_jobs WHERE kind = 'old' AND key = 'a' AND fence = -1) AND key IS NOT NULL;
COMMIT;
