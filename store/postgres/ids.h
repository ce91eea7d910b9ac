/* The trigger that keeps PostgreSQL's ids from repeating, as statements of PL/pgSQL. */
#ifndef HORAE_STORE_POSTGRES_IDS_H
#define HORAE_STORE_POSTGRES_IDS_H

#include "store/postgres/tables.h"

/* clang-format off */

/* A sequence goes back with a restore or a failover, and starts again after a move by logical
 * replication. So before any statement that takes ids, this trigger moves the sequence forward to
 * the time in microseconds, if it lags by more than 100 ms. Ids are taken more slowly than one a
 * microsecond, so none that was given out before can be ahead of the time.
 *
 * It runs as the table's owner, since other roles have no right to the sequence. The exception
 * frees the lock, which would otherwise last until the caller commits. To look up the table's
 * sequence costs more than all the rest, so it first tries the usual name. */
#define HR_CLOCK "date_part('epoch', clock_timestamp()) * 1000000"
#define HR_LAGS(sequence)                                                                          \
    "coalesce(pg_sequence_last_value(" sequence "), 0) < " HR_CLOCK " - 100000"
#define HR_CREATE_ID_TRIGGER                                                                       \
    "CREATE OR REPLACE FUNCTION horae_advance_ids() RETURNS trigger"                               \
    HR_AS_OWNER "$body$"                                                                           \
    " DECLARE ids regclass;"                                                                       \
    " BEGIN"                                                                                       \
    "   IF " HR_LAGS("to_regclass(quote_ident(TG_TABLE_SCHEMA) || '.horae_jobs_id_seq')") " THEN"  \
    "     ids = pg_get_serial_sequence(TG_RELID::regclass::text, 'id');"                           \
    "     IF " HR_LAGS("ids") " THEN"                                                              \
    "       PERFORM pg_advisory_xact_lock(448479256934);"                                          \
    "       PERFORM setval(ids, (" HR_CLOCK ")::bigint) WHERE " HR_LAGS("ids") ";"                 \
    "       RAISE SQLSTATE 'HR000';"                                                               \
    "     END IF;"                                                                                 \
    "   END IF;"                                                                                   \
    "   RETURN NULL;"                                                                              \
    " EXCEPTION"                                                                                   \
    "   WHEN SQLSTATE 'HR000' THEN RETURN NULL;"                                                   \
    "   WHEN insufficient_privilege THEN"                                                          \
    "     RAISE WARNING 'horae_advance_ids needs the same owner as horae_jobs';"                   \
    "     RETURN NULL;"                                                                            \
    " END $body$;"                                                                                 \
    "CREATE TRIGGER horae_advance_ids BEFORE INSERT ON horae_jobs"                                 \
    " FOR EACH STATEMENT EXECUTE FUNCTION horae_advance_ids();"                                    \
    "REVOKE ALL ON FUNCTION horae_advance_ids() FROM PUBLIC;"

/* clang-format on */

#endif
