/* Turning a horae_store_filter into SQL. */
#ifndef HORAE_STORE_FILTER_H
#define HORAE_STORE_FILTER_H

#include "store/store.h"

enum {
    HR_WAITING_JOBS = 1 << HORAE_STORED_WAITING,
    HR_RUNNING_JOBS = 1 << HORAE_STORED_RUNNING,
    HR_DEAD_JOBS = 1 << HORAE_STORED_DEAD,
    HR_ALL_JOBS = HR_WAITING_JOBS | HR_RUNNING_JOBS | HR_DEAD_JOBS,
};

typedef enum { HR_OF_JOBS, HR_OF_RUNS } hr_filter_use;

enum { HR_LONGEST_CONDITION = 500, HR_MOST_FILTER_PARAMETERS = 16 };

/* A condition on the rows of horae_jobs or of horae_history. It names only the fields that are set,
 * so that the database can choose an index. The parameters point to the filter's own text. */
typedef struct {
    char sql[HR_LONGEST_CONDITION];
    hr_parameter parameters[HR_MOST_FILTER_PARAMETERS]; /* with :limit, which `sql` leaves out */
    size_t count;
} hr_condition;

/* Wraps a condition so that the database can use no index for it, and goes through the ids
 * instead. */
#define HR_HIDDEN(blank) "CASE WHEN " blank " THEN true ELSE false END"

/* An id or a count, as a parameter. */
static inline hr_value hr_unsigned(uint64_t value)
{
    return hr_integer(value > INT64_MAX ? INT64_MAX : (int64_t)value);
}

/* Checks the store and the filter at the start of a public call, and replaces a NULL filter with an
 * empty one. If the filter is bad, `on_error` is told why the store cannot do what `verb` says. */
horae_status hr_check_filter(const horae_store *store, const horae_store_filter **filter,
                             hr_filter_use use, const char *verb);

/* The filter must have passed hr_check_filter. */
hr_condition hr_condition_of(const horae_store_filter *filter, hr_filter_use use);

/* The order of the history, from its oldest run. Under a manual clock many runs end at once. */
#define HR_RUN_ORDER(way) "ended" way ", job" way ", started" way ", attempt" way ", fence" way

#endif
