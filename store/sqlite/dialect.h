/* SQLite's forms of the words that store/sql/words.h leaves to each engine. */
#ifndef HORAE_STORE_SQLITE_DIALECT_H
#define HORAE_STORE_SQLITE_DIALECT_H

/* clang-format off */

/* A blob's length is known without reading it. That of text is in characters. */
#define HR_PAYLOAD_SIZE                                                                            \
    "CASE typeof(j.payload) WHEN 'blob' THEN length(j.payload)"                                    \
    " ELSE length(CAST(j.payload AS BLOB)) END"

#define HR_LEAST "min"
#define HR_GREATEST "max"

/* It is new only straight after hr_sqlite_take_id. */
#define HR_NEW_ID "(SELECT seq FROM main.sqlite_sequence WHERE name = 'horae_jobs')"

#define HR_IS_LOCKED(row) "false"

/* SQLite never reorders a CROSS JOIN. */
#define HR_JOIN(table, alias, condition) " CROSS JOIN " table " " alias " ON " condition
#define HR_LEFT_JOIN(table, alias, condition) " LEFT JOIN " table " " alias " ON " condition
#define HR_LEFT_JOIN_FIRST(alias, from)                                                            \
    " LEFT JOIN horae_jobs " alias " ON " alias ".id = (SELECT j.id" from " LIMIT 1)"

/* clang-format on */

#endif
