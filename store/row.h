/* Reading the table's rows, and checking what goes into them. */
#ifndef HORAE_STORE_ROW_H
#define HORAE_STORE_ROW_H

#include "base/time.h"
#include "store/engine.h"

static inline int64_t hr_from_micros(int64_t micros)
{
    return horae_us(micros).ns;
}

/* Rounded up, so that nothing is early. */
static inline int64_t hr_to_micros(int64_t ns)
{
    return ns / HR_US + (ns % HR_US > 0);
}

/* The most bytes that hr_copy_text, and hr_read_job, take from `*space`. */
static inline size_t hr_text_size(hr_value column)
{
    return column.type == HR_NULL ? 0 : column.size + 1;
}
size_t hr_job_size(const hr_value columns[]);

/* A copy with a zero byte after it, or NULL for a NULL column. */
const char *hr_copy_text(hr_value column, char **space);

/* Fills in all but `state`, `due` and `reason`. */
horae_stored_info hr_read_job(const hr_value columns[], char **space);

/* NULL, or a sentence that says what is wrong with a name, or with any field of a job but its
 * cron. */
const char *hr_check_kind(const char *kind);
const char *hr_check_key(const char *key);
const char *hr_check_order(const char *order);
const char *hr_check_group(const char *group);
const char *hr_check_job(const horae_stored_job *job);

/* Parses the job's cron in its zone, or in UTC if it has none. The results are
 * horae_cron_parse's. */
horae_status hr_parse_stored_cron(const horae_stored_job *job, horae_cron **cron,
                                  horae_cron_error *error);

#endif
