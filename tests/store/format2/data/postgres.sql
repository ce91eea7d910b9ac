-- Stored format 2, with every feature in use. ../make-dumps wrote this.
SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
COMMENT ON SCHEMA public IS '';
CREATE FUNCTION public.horae_advance_ids() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$ DECLARE ids regclass; BEGIN   IF coalesce(pg_sequence_last_value(to_regclass(quote_ident(TG_TABLE_SCHEMA) || '.horae_jobs_id_seq')), 0) < date_part('epoch', clock_timestamp()) * 1000000 - 100000 THEN     ids = pg_get_serial_sequence(TG_RELID::regclass::text, 'id');     IF coalesce(pg_sequence_last_value(ids), 0) < date_part('epoch', clock_timestamp()) * 1000000 - 100000 THEN       PERFORM pg_advisory_xact_lock(448479256934);       PERFORM setval(ids, (date_part('epoch', clock_timestamp()) * 1000000)::bigint) WHERE coalesce(pg_sequence_last_value(ids), 0) < date_part('epoch', clock_timestamp()) * 1000000 - 100000;       RAISE SQLSTATE 'HR000';     END IF;   END IF;   RETURN NULL; EXCEPTION   WHEN SQLSTATE 'HR000' THEN RETURN NULL;   WHEN insufficient_privilege THEN     RAISE WARNING 'horae_advance_ids needs the same owner as horae_jobs';     RETURN NULL; END $$;
CREATE FUNCTION public.horae_complete(bigint, bigint, ms bigint, store bigint, OUT job bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $_$ DECLARE unused text; BEGIN   IF (hashtextextended(current_database(), to_regclass('horae_jobs')::oid::bigint) # CAST(date_part('epoch', pg_postmaster_start_time()) * 1000000 AS bigint)) IS DISTINCT FROM store THEN RETURN; END IF;   PERFORM CAST((SELECT CAST('its horae tables are of a newer format: upgrade this program' AS text) FROM horae_schema WHERE version > 2) AS boolean);   IF current_setting('idle_in_transaction_session_timeout')::interval NOT BETWEEN '1ms' AND ms * interval '1ms' THEN unused = set_config('idle_in_transaction_session_timeout', CAST(ms AS text), true); END IF;   DELETE FROM horae_jobs j WHERE j.id = $1 AND $2 = CASE WHEN j.state = 'running' THEN j.fence END AND j.next_due IS NULL   RETURNING id INTO job; END $_$;
CREATE FUNCTION public.horae_new_id(jobs regclass) RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$ BEGIN   RETURN (SELECT nextval(pg_get_serial_sequence(jobs::text, 'id'))           FROM pg_class WHERE oid = jobs AND relname = 'horae_jobs'); END $$;
CREATE FUNCTION public.horae_put_new(bytea, bytea, bytea, bytea, bytea, bigint, bigint, bigint, bigint, bigint, bytea, bytea, bigint, bigint, store bigint, OUT job bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $_$ BEGIN   IF (hashtextextended(current_database(), to_regclass('horae_jobs')::oid::bigint) # CAST(date_part('epoch', pg_postmaster_start_time()) * 1000000 AS bigint)) IS DISTINCT FROM store THEN RETURN; END IF;   PERFORM CAST((SELECT CAST('its horae tables are of a newer format: upgrade this program' AS text) FROM horae_schema WHERE version > 2) AS boolean);   IF $2 IS NULL THEN INSERT INTO horae_jobs AS j (kind, key, payload, cron, zone, period, due, written,   priority, order_name, group_name, is_last, if_present) VALUES (convert_from($1, 'UTF8'), convert_from($2, 'UTF8'), $3,convert_from($4, 'UTF8'), convert_from($5, 'UTF8'), nullif($6, 0), $7 + $8 * CAST(date_part('epoch', statement_timestamp()) * 1000000 AS bigint), $9 * CAST(date_part('epoch', statement_timestamp()) * 1000000 AS bigint), $10,convert_from($11, 'UTF8'), convert_from($12, 'UTF8'), $13 = 1, $14) RETURNING id INTO job;   ELSE INSERT INTO horae_jobs AS j (kind, key, payload, cron, zone, period, due, written,   priority, order_name, group_name, is_last, if_present) VALUES (convert_from($1, 'UTF8'), convert_from($2, 'UTF8'), $3,convert_from($4, 'UTF8'), convert_from($5, 'UTF8'), nullif($6, 0), $7 + $8 * CAST(date_part('epoch', statement_timestamp()) * 1000000 AS bigint), $9 * CAST(date_part('epoch', statement_timestamp()) * 1000000 AS bigint), $10,convert_from($11, 'UTF8'), convert_from($12, 'UTF8'), $13 = 1, $14) ON CONFLICT (kind, key) WHERE key IS NOT NULL DO NOTHING RETURNING id INTO job;   END IF; END $_$;
CREATE FUNCTION public.horae_wake() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$ DECLARE path text = set_config('search_path',   'pg_catalog, ' || quote_ident(TG_TABLE_SCHEMA) || ', pg_temp', true); BEGIN   IF TG_OP = 'INSERT' THEN IF NEW.priority NOT IN (-2, -1, 0, 1, 2) THEN RAISE check_violation USING MESSAGE = 'a priority must be from -2 to 2'; END IF; IF octet_length(NEW.order_name) NOT BETWEEN 1 AND 500 THEN RAISE check_violation USING MESSAGE = 'an order_name must be 1 to 500 bytes, or NULL'; END IF; IF octet_length(NEW.group_name) NOT BETWEEN 1 AND 500 THEN RAISE check_violation USING MESSAGE = 'a group_name must be 1 to 500 bytes, or NULL'; END IF; IF NEW.order_name IS NOT NULL AND (NEW.cron IS NOT NULL OR NEW.period IS NOT NULL) THEN RAISE check_violation USING MESSAGE = 'a recurring job cannot have an order'; END IF; IF NEW.is_last <> false AND NEW.is_last <> true THEN RAISE check_violation USING MESSAGE = 'is_last must be true or false'; END IF; IF NEW.is_last AND NEW.group_name IS NULL THEN RAISE check_violation USING MESSAGE = 'a last job needs a group'; END IF; IF NEW.is_last AND (NEW.order_name IS NOT NULL OR (NEW.cron IS NOT NULL OR NEW.period IS NOT NULL)) THEN RAISE check_violation USING MESSAGE = 'a last job cannot recur or have an order'; END IF; ELSE IF OLD.order_name IS NOT NULL THEN   INSERT INTO horae_woken_orders (priority, order_name) VALUES (OLD.priority, OLD.order_name) ON CONFLICT DO NOTHING; END IF; IF OLD.next_order IS NOT NULL THEN   INSERT INTO horae_woken_orders (priority, order_name) VALUES (OLD.priority, OLD.next_order) ON CONFLICT DO NOTHING; END IF; IF (OLD.group_name IS NOT NULL OR (OLD.state = 'waiting' AND (OLD.has_turn OR (OLD.order_name IS NULL AND (OLD.priority <> 0 OR OLD.group_name IS NOT NULL))))) THEN   INSERT INTO horae_woken_lanes (priority, kind, group_name, is_last, due) VALUES (OLD.priority, OLD.kind, coalesce(OLD.group_name, ''), OLD.is_last, 9223372036854775807) ON CONFLICT DO NOTHING; END IF; IF OLD.next_group IS NOT NULL THEN   INSERT INTO horae_woken_lanes (priority, kind, group_name, is_last, due) VALUES (2, '', OLD.next_group, false, 9223372036854775807) ON CONFLICT DO NOTHING; END IF; END IF;   IF TG_OP <> 'DELETE' THEN IF NEW.order_name IS NOT NULL AND NOT NEW.has_turn THEN   INSERT INTO horae_woken_orders (priority, order_name) VALUES (NEW.priority, NEW.order_name) ON CONFLICT DO NOTHING; END IF; IF (NEW.group_name IS NOT NULL OR (NEW.state = 'waiting' AND (NEW.has_turn OR (NEW.order_name IS NULL AND (NEW.priority <> 0 OR NEW.group_name IS NOT NULL))))) THEN   INSERT INTO horae_woken_lanes (priority, kind, group_name, is_last, due) VALUES (NEW.priority, NEW.kind, coalesce(NEW.group_name, ''), NEW.is_last, least(NEW.due, CAST(date_part('epoch', statement_timestamp()) * 1000000 AS bigint))) ON CONFLICT DO NOTHING; END IF; END IF;   RETURN NULL; END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.horae_history (
    kind text NOT NULL COLLATE pg_catalog."C",
    ended bigint NOT NULL,
    job bigint NOT NULL,
    fence bigint NOT NULL,
    key text COLLATE pg_catalog."C",
    order_name text COLLATE pg_catalog."C",
    group_name text COLLATE pg_catalog."C",
    attempt bigint NOT NULL,
    slot bigint NOT NULL,
    due bigint NOT NULL,
    started bigint NOT NULL,
    outcome text NOT NULL,
    error bigint NOT NULL,
    explanation text,
    expires bigint NOT NULL
);
CREATE TABLE public.horae_jobs (
    id bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    key text COLLATE pg_catalog."C",
    due bigint DEFAULT ((EXTRACT(epoch FROM statement_timestamp()) * (1000000)::numeric))::bigint NOT NULL,
    state text DEFAULT 'waiting'::text NOT NULL,
    priority integer DEFAULT 0 NOT NULL,
    order_name text COLLATE pg_catalog."C",
    group_name text COLLATE pg_catalog."C",
    is_last boolean DEFAULT false NOT NULL,
    has_turn boolean DEFAULT false NOT NULL,
    cron text,
    zone text,
    period bigint,
    attempts bigint DEFAULT 0 NOT NULL,
    last_error bigint DEFAULT 0 NOT NULL,
    slot bigint DEFAULT 0 NOT NULL,
    started bigint DEFAULT 0 NOT NULL,
    missed bigint DEFAULT 0 NOT NULL,
    streak bigint DEFAULT 0 NOT NULL,
    crashes bigint DEFAULT 0 NOT NULL,
    fence bigint DEFAULT 0 NOT NULL,
    held_by bigint DEFAULT 0 NOT NULL,
    cancelled bigint DEFAULT 0 NOT NULL,
    written bigint DEFAULT ((EXTRACT(epoch FROM statement_timestamp()) * (1000000)::numeric))::bigint NOT NULL,
    rescued boolean DEFAULT false NOT NULL,
    next_due bigint,
    next_id bigint,
    next_priority integer,
    next_order text COLLATE pg_catalog."C",
    next_group text COLLATE pg_catalog."C",
    next_last boolean,
    claimed_at bigint,
    claimed_due bigint,
    claimed_written bigint,
    if_present integer,
    reason text,
    explanation text,
    saved_slot bigint,
    saved bytea,
    payload bytea DEFAULT '\x'::bytea NOT NULL,
    CONSTRAINT horae_jobs_state_check CHECK ((state = ANY ('{waiting,running,dead}'::text[])))
);
ALTER TABLE public.horae_jobs ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME public.horae_jobs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.horae_lanes (
    priority integer NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    group_name text NOT NULL COLLATE pg_catalog."C",
    is_last boolean NOT NULL,
    first_due bigint,
    first_id bigint,
    opens_at bigint NOT NULL
);
CREATE TABLE public.horae_replicas (
    replica bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    host text NOT NULL,
    pid bigint NOT NULL,
    since bigint NOT NULL,
    seen bigint NOT NULL
);
CREATE TABLE public.horae_rules (
    kind text NOT NULL COLLATE pg_catalog."C",
    group_name text NOT NULL COLLATE pg_catalog."C",
    most bigint DEFAULT 0 NOT NULL,
    spacing bigint DEFAULT 0 NOT NULL,
    burst bigint DEFAULT 0 NOT NULL,
    paid_until bigint DEFAULT 0 NOT NULL,
    paused_until bigint DEFAULT 0 NOT NULL,
    written bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.horae_schema (
    version integer NOT NULL
);
CREATE TABLE public.horae_tallies (
    minute bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    replica bigint NOT NULL,
    part bigint NOT NULL,
    runs bigint NOT NULL,
    failures bigint NOT NULL,
    total_wait bigint NOT NULL,
    longest_wait bigint NOT NULL,
    total_run bigint NOT NULL,
    longest_run bigint NOT NULL
);
CREATE TABLE public.horae_woken_lanes (
    priority integer NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    group_name text NOT NULL COLLATE pg_catalog."C",
    is_last boolean NOT NULL,
    due bigint NOT NULL,
    writer bigint DEFAULT txid_current() NOT NULL
);
CREATE TABLE public.horae_woken_orders (
    priority integer NOT NULL,
    order_name text NOT NULL COLLATE pg_catalog."C",
    writer bigint DEFAULT txid_current() NOT NULL
);
INSERT INTO public.horae_history (kind, ended, job, fence, key, order_name, group_name, attempt, slot, due, started, outcome, error, explanation, expires) VALUES ('lost', 1799042001579570, 1799042001443536, 0, NULL, NULL, NULL, 1, 0, 0, 1799042001505754, 'lost', 0, 'its process died or stalled, and its lease ran out', 4952642001579570);
INSERT INTO public.horae_history (kind, ended, job, fence, key, order_name, group_name, attempt, slot, due, started, outcome, error, explanation, expires) VALUES ('done', 1799042001689482, 1799042001443530, 1657892760585390323, NULL, NULL, NULL, 1, 0, 1799042001441761, 1799042001689477, 'ok', 0, NULL, 4952642001689482);
INSERT INTO public.horae_history (kind, ended, job, fence, key, order_name, group_name, attempt, slot, due, started, outcome, error, explanation, expires) VALUES ('periodic', 1799042001689500, 1799042001443535, 1657892760585390323, 'a', NULL, NULL, 1, 1799042001484914, 1799042001484914, 1799042001689500, 'ok', 0, NULL, 4952642001689500);
INSERT INTO public.horae_history (kind, ended, job, fence, key, order_name, group_name, attempt, slot, due, started, outcome, error, explanation, expires) VALUES ('dead', 1799042001689654, 1799042001443531, 1657892760585390323, NULL, NULL, 'import', 1, 0, 1799042001450279, 1799042001689628, 'failed', 9, 'l''hôte a dit non', 4952642001689654);
INSERT INTO public.horae_history (kind, ended, job, fence, key, order_name, group_name, attempt, slot, due, started, outcome, error, explanation, expires) VALUES ('first', 1799042001669895, 1799042001443533, 1657892760585390323, NULL, 'customer', NULL, 1, 0, 1799042001474012, 1799042001658045, 'failed', 7, 'timed out', 4952642001669895);
INSERT INTO public.horae_history (kind, ended, job, fence, key, order_name, group_name, attempt, slot, due, started, outcome, error, explanation, expires) VALUES ('lost', 1799042001690575, 1799042001443536, 1657892760585390323, NULL, NULL, NULL, 1, 0, 1799042001579570, 1799042001690569, 'ok', 0, NULL, 4952642001690575);
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001443532, 'last', NULL, 1799042001461767, 'waiting', 0, NULL, 'import', true, false, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1799042001461767, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, '\x6c617374');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001443534, 'second', NULL, 1799042001481967, 'waiting', 2, 'customer', NULL, false, false, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1799042001481967, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, '\x7365636f6e64');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001443535, 'periodic', 'a', 4952642001484914, 'waiting', 0, NULL, NULL, false, false, NULL, NULL, 3153600000000000, 0, 0, 4952642001484914, 1799042001579570, 0, 0, 0, 1657892760585390323, 1497709710231637494, 0, 1799042001689500, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1799042001484914, 1799042001484914, 0, NULL, NULL, NULL, NULL, '\x');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001443531, 'dead', NULL, 1799042001689655, 'dead', 0, NULL, 'import', false, false, NULL, NULL, NULL, 1, 9, 1799042001450279, 1799042001579570, 0, 1, 0, 1657892760585390323, 1497709710231637494, 0, 1799042001689654, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1799042001450279, 1799042001450279, 0, 'it failed, and its handler asked for no retry', 'l''hôte a dit non', NULL, NULL, '\x64656164');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001443533, 'first', NULL, 1799045601669896, 'waiting', 0, 'customer', NULL, false, true, NULL, NULL, NULL, 1, 7, 1799042001474012, 1799042001579570, 0, 0, 0, 1657892760585390323, 1497709710231637494, 0, 1799042001694163, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 1799042001474012, 1799042001474012, 0, NULL, 'timed out', 0, '\x726f770037', '\x6669727374');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001736716, 'running', 'a', 1799042031785971, 'running', 0, NULL, 'host', false, false, NULL, NULL, NULL, 0, 0, 0, 1799042001859591, 0, 0, 0, 1594118462282034886, 1395445169939460770, 0, 1799042001785971, false, 1799042001859591, 1799042001858404, 1, 'next', 'host', false, NULL, 1799042001733897, 1799042001733897, 0, NULL, NULL, NULL, NULL, '\x6e6577');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001858406, 'limited', NULL, 1799042001875161, 'waiting', 0, NULL, 'host', false, false, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1799042001875161, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, '\x6c696d69746564');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001858407, 'paused', NULL, 1799042001889841, 'waiting', 0, NULL, NULL, false, false, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1799042001889841, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, '\x706175736564');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001858408, 'ranked', NULL, 1799042001890730, 'waiting', -2, NULL, NULL, false, false, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1799042001890730, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, '\x6c6f77');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001858409, 'ranked', NULL, 1799042001891949, 'waiting', 0, NULL, NULL, false, false, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1799042001891949, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, '\x706c61696e');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001858410, 'cron', 'a', 1830303000000000, 'waiting', 0, NULL, 'g', false, false, '30 2 1 1 *', 'Europe/Paris', NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1799042001898150, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, NULL, NULL, NULL, NULL, '\x');
INSERT INTO public.horae_jobs (id, kind, key, due, state, priority, order_name, group_name, is_last, has_turn, cron, zone, period, attempts, last_error, slot, started, missed, streak, crashes, fence, held_by, cancelled, written, rescued, next_due, next_id, next_priority, next_order, next_group, next_last, claimed_at, claimed_due, claimed_written, if_present, reason, explanation, saved_slot, saved, payload) VALUES (1799042001858411, 'ranked', NULL, 1799042001901969, 'waiting', 2, NULL, NULL, false, false, NULL, NULL, NULL, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1799042001901969, false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x68696768');
INSERT INTO public.horae_lanes (priority, kind, group_name, is_last, first_due, first_id, opens_at) VALUES (0, 'last', 'import', true, 1799042001461767, 1799042001443532, 9223372036854775807);
INSERT INTO public.horae_lanes (priority, kind, group_name, is_last, first_due, first_id, opens_at) VALUES (0, 'first', '', false, 1799045601669896, 1799042001443533, 1799045601669896);
INSERT INTO public.horae_replicas (replica, kind, host, pid, since, seen) VALUES (5622217801773499320, 'running', 'web-1', 29440, 1799042001742141, 1799042001867418);
INSERT INTO public.horae_rules (kind, group_name, most, spacing, burst, paid_until, paused_until, written) VALUES ('paused', '', 0, 0, 0, 0, 9223372036854775807, 1799042001728608);
INSERT INTO public.horae_rules (kind, group_name, most, spacing, burst, paid_until, paused_until, written) VALUES ('', 'host', 1, 1000, 3, 1799042001854377, 0, 1799042001785971);
INSERT INTO public.horae_schema (version) VALUES (2);
INSERT INTO public.horae_tallies (minute, kind, replica, part, runs, failures, total_wait, longest_wait, total_run, longest_run) VALUES (1799041980000000, 'done', 2316813683512455695, 0, 1, 0, 247716, 247716, 5, 5);
INSERT INTO public.horae_tallies (minute, kind, replica, part, runs, failures, total_wait, longest_wait, total_run, longest_run) VALUES (1799041980000000, 'dead', 2316813683512455695, 2, 1, 1, 239349, 239349, 26, 26);
INSERT INTO public.horae_tallies (minute, kind, replica, part, runs, failures, total_wait, longest_wait, total_run, longest_run) VALUES (1799041980000000, 'first', 2316813683512455695, 3, 1, 1, 184033, 184033, 11850, 11850);
INSERT INTO public.horae_tallies (minute, kind, replica, part, runs, failures, total_wait, longest_wait, total_run, longest_run) VALUES (1799041980000000, 'periodic', 2316813683512455695, 1, 1, 0, 204586, 204586, 0, 0);
INSERT INTO public.horae_tallies (minute, kind, replica, part, runs, failures, total_wait, longest_wait, total_run, longest_run) VALUES (1799041980000000, 'lost', 2316813683512455695, 4, 1, 0, 110999, 110999, 6, 6);
INSERT INTO public.horae_woken_lanes (priority, kind, group_name, is_last, due, writer) VALUES (0, 'limited', 'host', false, 1799042001875161, 758);
INSERT INTO public.horae_woken_lanes (priority, kind, group_name, is_last, due, writer) VALUES (-2, 'ranked', '', false, 1799042001890730, 762);
INSERT INTO public.horae_woken_lanes (priority, kind, group_name, is_last, due, writer) VALUES (0, 'cron', 'g', false, 1799042001898665, 766);
INSERT INTO public.horae_woken_lanes (priority, kind, group_name, is_last, due, writer) VALUES (2, 'ranked', '', false, 1799042001901969, 768);
SELECT pg_catalog.setval('public.horae_jobs_id_seq', 1799042001858411, true);
ALTER TABLE ONLY public.horae_history
    ADD CONSTRAINT horae_history_pkey PRIMARY KEY (kind, ended, job, fence);
ALTER TABLE ONLY public.horae_jobs
    ADD CONSTRAINT horae_jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.horae_lanes
    ADD CONSTRAINT horae_lanes_pkey PRIMARY KEY (group_name, kind, priority, is_last);
ALTER TABLE ONLY public.horae_replicas
    ADD CONSTRAINT horae_replicas_pkey PRIMARY KEY (replica, kind);
ALTER TABLE ONLY public.horae_rules
    ADD CONSTRAINT horae_rules_pkey PRIMARY KEY (kind, group_name);
ALTER TABLE ONLY public.horae_schema
    ADD CONSTRAINT horae_schema_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.horae_tallies
    ADD CONSTRAINT horae_tallies_pkey PRIMARY KEY (minute, kind, replica, part);
ALTER TABLE ONLY public.horae_woken_lanes
    ADD CONSTRAINT horae_woken_lanes_pkey PRIMARY KEY (priority, kind, group_name, is_last, due, writer);
ALTER TABLE ONLY public.horae_woken_orders
    ADD CONSTRAINT horae_woken_orders_pkey PRIMARY KEY (priority, order_name, writer);
CREATE INDEX horae_jobs_apart ON public.horae_jobs USING btree ((
CASE
    WHEN (state = 'running'::text) THEN NULL::integer
    WHEN (state = 'dead'::text) THEN 1
    WHEN ((order_name IS NOT NULL) AND (NOT has_turn)) THEN 2
    WHEN is_last THEN 3
    WHEN (attempts > 0) THEN 4
    ELSE NULL::integer
END), kind, last_error, due) INCLUDE (state, order_name, has_turn, is_last, attempts) WHERE (
CASE
    WHEN (state = 'running'::text) THEN NULL::integer
    WHEN (state = 'dead'::text) THEN 1
    WHEN ((order_name IS NOT NULL) AND (NOT has_turn)) THEN 2
    WHEN is_last THEN 3
    WHEN (attempts > 0) THEN 4
    ELSE NULL::integer
END IS NOT NULL);
CREATE INDEX horae_jobs_crashed ON public.horae_jobs USING btree (kind, due, id) WHERE ((crashes > 0) AND (state = 'waiting'::text) AND (priority = 0) AND (order_name IS NULL) AND (group_name IS NULL) AND (kind IS NOT NULL));
CREATE INDEX horae_jobs_due ON public.horae_jobs USING btree (kind, due, id) WHERE ((state = 'waiting'::text) AND (priority = 0) AND (order_name IS NULL) AND (group_name IS NULL) AND (crashes <= 0) AND (kind IS NOT NULL));
CREATE INDEX horae_jobs_group ON public.horae_jobs USING btree (group_name, state, is_last) WHERE (group_name IS NOT NULL);
CREATE UNIQUE INDEX horae_jobs_key ON public.horae_jobs USING btree (kind, key) WHERE (key IS NOT NULL);
CREATE INDEX horae_jobs_lane ON public.horae_jobs USING btree (kind, priority, COALESCE(group_name, ''::text), is_last, due, id) WHERE ((state = 'waiting'::text) AND (has_turn OR ((order_name IS NULL) AND ((priority <> 0) OR (group_name IS NOT NULL)))) AND (kind IS NOT NULL));
CREATE INDEX horae_jobs_next ON public.horae_jobs USING btree (next_order, next_id) WHERE ((next_order IS NOT NULL) OR (next_group IS NOT NULL));
CREATE INDEX horae_jobs_order ON public.horae_jobs USING btree (order_name, has_turn DESC, id) WHERE ((order_name IS NOT NULL) AND (state <> 'dead'::text));
CREATE INDEX horae_jobs_recurring ON public.horae_jobs USING btree (id) WHERE (COALESCE(cron, (period)::text) IS NOT NULL);
CREATE INDEX horae_jobs_running ON public.horae_jobs USING btree (kind, due) WHERE ((state = 'running'::text) AND (kind IS NOT NULL));
CREATE INDEX horae_lanes_empty ON public.horae_lanes USING btree (kind) WHERE (first_due IS NULL);
CREATE INDEX horae_lanes_open ON public.horae_lanes USING btree (kind, opens_at, priority, first_due, first_id) WHERE (first_due IS NOT NULL);
CREATE TRIGGER horae_advance_ids BEFORE INSERT ON public.horae_jobs FOR EACH STATEMENT EXECUTE FUNCTION public.horae_advance_ids();
CREATE TRIGGER horae_deleted AFTER DELETE ON public.horae_jobs FOR EACH ROW WHEN ((((COALESCE(old.order_name, old.group_name, old.next_order, old.next_group) IS NOT NULL) OR ((old.priority <> 0) AND (old.state = 'waiting'::text))) AND (current_setting('horae.wakes_at_depth'::text, true) IS DISTINCT FROM (pg_trigger_depth())::text))) EXECUTE FUNCTION public.horae_wake();
CREATE TRIGGER horae_inserted AFTER INSERT ON public.horae_jobs FOR EACH ROW WHEN (((new.priority <> 0) OR (COALESCE(new.order_name, new.group_name) IS NOT NULL) OR (new.is_last <> false))) EXECUTE FUNCTION public.horae_wake();
CREATE TRIGGER horae_updated AFTER UPDATE OF state, due, next_due, kind, priority, order_name, group_name, is_last ON public.horae_jobs FOR EACH ROW WHEN (((COALESCE(old.next_order, old.next_group) IS NOT NULL) OR ((new.state <> 'running'::text) AND (((old.priority | new.priority) <> 0) OR (COALESCE(old.order_name, old.group_name, new.order_name, new.group_name) IS NOT NULL))))) EXECUTE FUNCTION public.horae_wake();
REVOKE USAGE ON SCHEMA public FROM PUBLIC;
REVOKE ALL ON FUNCTION public.horae_advance_ids() FROM PUBLIC;
REVOKE ALL ON FUNCTION public.horae_wake() FROM PUBLIC;
