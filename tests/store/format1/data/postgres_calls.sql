-- The statements that horae 0.2.0 sends, from its source, with values in place of the parameters.
-- Each transaction has a heading. They fit the jobs in the dump.

-- claim the jobs of the kind "waiting"
WITH found AS MATERIALIZED (SELECT f.* FROM unnest('{waiting}'::text[], '{0}'::bigint[],
    '{0}'::bigint[], '{10}'::bigint[]) AS k (kind, due, id, most), LATERAL (SELECT j.ctid, j.due,
    j.written, octet_length(j.payload) AS size FROM horae_jobs j WHERE j.kind = k.kind AND j.state
    <> 'dead' AND j.due <= (SELECT ((extract(epoch FROM now()) * 1000000)::bigint)) AND NOT (j.state
    = 'running' AND j.holder = 77) AND (j.due, j.id) > (k.due, k.id) AND (j.crashes + CASE WHEN
    j.state = 'running' AND j.crashes < 1000 THEN 1 ELSE 0 END) < 2 ORDER BY j.due, j.id LIMIT
    k.most FOR UPDATE SKIP LOCKED) f LIMIT 10), kept AS (SELECT ctid, due, written, sum(size) OVER
    (ROWS UNBOUNDED PRECEDING) - size AS before FROM found) UPDATE horae_jobs j SET crashes =
    (j.crashes + CASE WHEN j.state = 'running' AND j.crashes < 1000 THEN 1 ELSE 0 END), state =
    'running', fence = (j.fence % 4000000000000000000 + 1), holder = 77, slot = CASE WHEN j.slot = 0
    AND j.cron IS NOT NULL THEN j.due ELSE j.slot END, due = (SELECT ((extract(epoch FROM now()) *
    1000000)::bigint)) + 30000000, written = (SELECT ((extract(epoch FROM now()) *
    1000000)::bigint)) FROM kept WHERE j.ctid = kept.ctid AND before < 1000000 RETURNING j.id,
    j.kind, j.key, CASE WHEN octet_length(j.payload) <= 16777216 THEN j.payload END, j.cron, j.zone,
    j.period, j.attempts, j.last_error, j.slot, j.started, j.missed, j.streak, CASE WHEN j.cancelled
    = 1 OR j.next_due IS NOT NULL THEN 1 ELSE 0 END, j.fence, j.crashes, kept.due, kept.written;
COMMIT;

-- finish the jobs 4 and 6
WITH seen AS MATERIALIZED (SELECT g.*, h.cancelled, CASE WHEN h.cancelled IS NULL THEN -1 WHEN asked
    = 0 THEN 0 WHEN h.next_due IS NOT NULL THEN 4 WHEN h.cancelled = 1 THEN 1 ELSE asked END AS
    action FROM unnest('{4,6}'::bigint[], '{1,1}'::bigint[], '{1,1}'::bigint[], '{0,0}'::bigint[])
    WITH ORDINALITY AS g (id, fence, asked, place, number) LEFT JOIN LATERAL (SELECT cancelled,
    next_due FROM horae_jobs WHERE id = g.id AND g.fence = CASE WHEN state = 'running' THEN fence
    END FOR UPDATE SKIP LOCKED) h ON true), renewed AS (UPDATE horae_jobs SET due = (SELECT
    ((extract(epoch FROM statement_timestamp()) * 1000000)::bigint)) + 30000000, written = (SELECT
    ((extract(epoch FROM statement_timestamp()) * 1000000)::bigint)) WHERE id = ANY (ARRAY(SELECT id
    FROM seen WHERE action = 0))), deleted AS (DELETE FROM horae_jobs WHERE id = ANY (ARRAY(SELECT
    id FROM seen WHERE action = 1))), made_way AS (UPDATE horae_jobs SET id = DEFAULT, state =
    'waiting', due = coalesce(next_due, due), next_due = NULL, cancelled = 0, streak = 0, last_error
    = 0, written = (SELECT ((extract(epoch FROM statement_timestamp()) * 1000000)::bigint)), slot =
    0, started = 0, attempts = 0, missed = 0, crashes = 0, reason = NULL WHERE id = ANY
    (ARRAY(SELECT id FROM seen WHERE action = 4))), changed AS (UPDATE horae_jobs j SET state = CASE
    WHEN action = 3 THEN 'dead' ELSE 'waiting' END, reason = ('{}'::text[])[place], due =
    ('{}'::bigint[])[place], slot = ('{}'::bigint[])[place], started = ('{}'::bigint[])[place],
    attempts = ('{}'::bigint[])[place], missed = ('{}'::bigint[])[place], crashes =
    ('{}'::bigint[])[place], streak = ('{}'::bigint[])[place], last_error = ('{}'::bigint[])[place],
    written = (SELECT ((extract(epoch FROM statement_timestamp()) * 1000000)::bigint)) FROM seen s
    WHERE j.id = ANY (ARRAY[s.id]) AND action IN (2, 3)) SELECT number, CASE WHEN action = 0 THEN 1
    WHEN (SELECT 1 FROM horae_jobs WHERE id = s.id AND s.fence = CASE WHEN state = 'running' THEN
    fence END ) = 1 THEN 2 ELSE 3 END FROM seen s WHERE action = -1 OR (action = 0 AND cancelled =
    1);
COMMIT;

-- put a job with a key
INSERT INTO horae_jobs AS j (kind, key, payload, cron, zone, period, due, written) SELECT
    convert_from(kind, 'UTF8'), convert_from(key, 'UTF8'), payload, convert_from(cron, 'UTF8'),
    convert_from(zone, 'UTF8'), period, due + relative * (SELECT ((extract(epoch FROM
    statement_timestamp()) * 1000000)::bigint)), timed * (SELECT ((extract(epoch FROM
    statement_timestamp()) * 1000000)::bigint)) FROM ROWS FROM (unnest('{old}'::bytea[]),
    unnest('{a}'::bytea[]), unnest(ARRAY['\x66726f6d20302e32'::bytea]), unnest('{NULL}'::bytea[]),
    unnest('{NULL}'::bytea[]), unnest('{NULL}'::bigint[]), unnest('{0}'::bigint[]),
    unnest('{1}'::bigint[]), unnest('{1}'::bigint[])) AS p (kind, key, payload, cron, zone, period,
    due, relative, timed) ON CONFLICT (kind, key) WHERE key IS NOT NULL DO UPDATE SET payload =
    excluded.payload, cron = excluded.cron, zone = excluded.zone, period = excluded.period, reason =
    NULL, state = CASE WHEN j.state = 'dead' THEN 'waiting' ELSE j.state END, (fence, next_due, due,
    written, slot, attempts, crashes, streak, last_error) = (SELECT CASE WHEN same OR j.state =
    'running' THEN j.fence ELSE -1 END, CASE WHEN same THEN j.next_due WHEN j.state = 'running' THEN
    excluded.due END, CASE WHEN same OR j.state = 'running' THEN j.due ELSE excluded.due END, CASE
    WHEN same OR j.state = 'running' THEN j.written ELSE excluded.written END, CASE WHEN same OR
    j.state = 'running' THEN j.slot ELSE excluded.slot END, CASE WHEN same OR j.state = 'running'
    THEN j.attempts ELSE excluded.attempts END, CASE WHEN same OR j.state = 'running' THEN j.crashes
    ELSE excluded.crashes END, CASE WHEN same OR j.state = 'running' THEN j.streak ELSE
    excluded.streak END, CASE WHEN same OR j.state = 'running' THEN j.last_error ELSE
    excluded.last_error END FROM (SELECT ((excluded.cron IS NOT NULL OR excluded.period IS NOT NULL)
    AND j.state <> 'dead' AND (j.cancelled = 0 OR j.next_due IS NOT NULL) AND coalesce(j.cron, '') =
    coalesce(excluded.cron, '') AND coalesce(j.zone, 'UTC') = coalesce(excluded.zone, 'UTC') AND
    coalesce(j.period, 0) = coalesce(excluded.period, 0)) AS same) s) WHERE NOT ((excluded.cron IS
    NOT NULL OR excluded.period IS NOT NULL) AND j.state <> 'dead' AND (j.cancelled = 0 OR
    j.next_due IS NOT NULL) AND coalesce(j.cron, '') = coalesce(excluded.cron, '') AND
    coalesce(j.zone, 'UTC') = coalesce(excluded.zone, 'UTC') AND coalesce(j.period, 0) =
    coalesce(excluded.period, 0)) OR j.payload <> excluded.payload;
INSERT INTO horae_jobs AS j (kind, key) SELECT DISTINCT convert_from(kind, 'UTF8'),
    convert_from(key, 'UTF8') FROM unnest('{old}'::bytea[], '{a}'::bytea[]) AS p (kind, key) WHERE
    key IS NOT NULL ON CONFLICT (kind, key) WHERE key IS NOT NULL DO UPDATE SET id = DEFAULT, fence
    = 0 WHERE j.fence = -1;
COMMIT;
