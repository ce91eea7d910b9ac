/* SQLite's forms of the words that store/sql/words.h leaves to each engine. */
#ifndef HORAE_STORE_SQLITE_DIALECT_H
#define HORAE_STORE_SQLITE_DIALECT_H

/* clang-format off */

/* length() of a blob does not read the blob. For text it counts characters, so text is cast
 * first. */
#define HR_PAYLOAD_SIZE                                                                            \
    "CASE typeof(j.payload) WHEN 'blob' THEN length(j.payload)"                                    \
    " ELSE length(CAST(j.payload AS BLOB)) END"

#define HR_LEAST "min"
#define HR_GREATEST "max"

/* This id is unused only straight after hr_sqlite_take_id. */
#define HR_NEW_ID "(SELECT seq FROM main.sqlite_sequence WHERE name = 'horae_jobs')"

#define HR_IS_LOCKED(row) "false"

/* SQLite never reorders a CROSS JOIN. */
#define HR_JOIN(table, alias, condition) " CROSS JOIN " table " " alias " ON " condition
#define HR_LEFT_JOIN(table, alias, condition) " LEFT JOIN " table " " alias " ON " condition
#define HR_LEFT_JOIN_FIRST(alias, from)                                                            \
    " LEFT JOIN horae_jobs " alias " ON " alias ".id = (SELECT j.id" from " LIMIT 1)"

/* If an update changes a row's size, SQLite writes all of the row again, with its payload, and may
 * split its page. Otherwise it writes only the pages that differ. A zero or a NULL takes no room,
 * and a time or a fence takes eight bytes. So a new row has padding for the four that it will gain,
 * and gives that up as it gains them:
 *
 *     at its first claim   fence, held_by and claimed_due; and written, if its `due` was given
 *     at a renewal         claimed_at, which the next claim clears */
#define HR_EIGHT_BYTES "0000000000000000"
#define HR_PADDING                                                                                 \
    "padding BLOB DEFAULT x'" HR_EIGHT_BYTES HR_EIGHT_BYTES HR_EIGHT_BYTES HR_EIGHT_BYTES "'"
#define HR_PAD_CLAIMED ", padding = CASE WHEN written <> 0 THEN x'" HR_EIGHT_BYTES "' END"
#define HR_PAD_RENEWED ", padding = NULL"

/* clang-format on */

#endif
