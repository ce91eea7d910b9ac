/* PostgreSQL's forms of the words that store/sql/words.h leaves to each engine. */
#ifndef HORAE_STORE_POSTGRES_DIALECT_H
#define HORAE_STORE_POSTGRES_DIALECT_H

/* clang-format off */

#define HR_PAYLOAD_SIZE "octet_length(j.payload)"
#define HR_LEAST "least"
#define HR_GREATEST "greatest"
#define HR_NEW_ID "horae_new_id('horae_jobs')"
#define HR_IS_LOCKED(row)                                                                          \
    "(SELECT true FROM horae_jobs WHERE id = " row ".id FOR KEY SHARE SKIP LOCKED) IS NULL"

/* The planner cannot reorder a join with a subquery that has an OFFSET or a LIMIT. */
#define HR_LOOK_UP(table, alias, condition)                                                        \
    " LATERAL (SELECT * FROM " table " " alias " WHERE " condition " OFFSET 0) " alias
#define HR_JOIN(table, alias, condition) " CROSS JOIN" HR_LOOK_UP(table, alias, condition)
#define HR_LEFT_JOIN(table, alias, condition)                                                      \
    " LEFT JOIN" HR_LOOK_UP(table, alias, condition) " ON true"
#define HR_LEFT_JOIN_FIRST(alias, from)                                                            \
    " LEFT JOIN LATERAL (SELECT j.due, j.id" from " LIMIT 1) " alias " ON true"

/* clang-format on */

#endif
