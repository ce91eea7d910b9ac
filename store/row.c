#include "store/row.h"

#include <limits.h>
#include <stddef.h>
#include <string.h>

#include "base/text.h"

enum { ALIGNMENT = _Alignof(max_align_t) };

size_t hr_job_size(const hr_value columns[])
{
    size_t size = 2 * (size_t)ALIGNMENT;
    for (int i = HR_COLUMN_KIND; i <= HR_COLUMN_ZONE; i++)
        size += hr_text_size(columns[i]);
    return size;
}

const char *hr_copy_text(hr_value column, char **space)
{
    if (column.type == HR_NULL)
        return NULL;
    char *const copy = *space;
    if (column.size > 0)
        memcpy(copy, column.bytes, column.size);
    copy[column.size] = '\0';
    *space += column.size + 1;
    return copy;
}

/* The copy is aligned because a handler may cast the bytes to a struct. */
static const void *copy_aligned(hr_value column, char **space)
{
    *space += (0 - (uintptr_t)*space) % ALIGNMENT;
    return hr_copy_text(column, space);
}

horae_stored_info hr_read_job(const hr_value columns[], char **space)
{
    horae_stored_info info = {
        .id = (uint64_t)columns[HR_COLUMN_ID].integer,
        .job = {.size = columns[HR_COLUMN_PAYLOAD].size,
                .period = horae_us(columns[HR_COLUMN_PERIOD].integer),
                .priority =
                    (short)hr_min(hr_max(columns[HR_COLUMN_PRIORITY].integer, SHRT_MIN), SHRT_MAX),
                .last = columns[HR_COLUMN_LAST].integer != 0},
        .saved_size = columns[HR_COLUMN_SAVED].size,
        .attempts = (unsigned)hr_min(hr_max(columns[HR_COLUMN_ATTEMPTS].integer, 0), UINT_MAX - 1),
        .last_error = (int)hr_min(hr_max(columns[HR_COLUMN_LAST_ERROR].integer, INT_MIN), INT_MAX)};
    info.job.payload = copy_aligned(columns[HR_COLUMN_PAYLOAD], space);
    info.saved = copy_aligned(columns[HR_COLUMN_SAVED], space);
    info.explanation = hr_copy_text(columns[HR_COLUMN_EXPLANATION], space);
    info.job.order = hr_copy_text(columns[HR_COLUMN_ORDER], space);
    info.job.group = hr_copy_text(columns[HR_COLUMN_GROUP], space);
    info.job.kind = hr_copy_text(columns[HR_COLUMN_KIND], space);
    info.job.key = hr_copy_text(columns[HR_COLUMN_KEY], space);
    info.job.cron = hr_copy_text(columns[HR_COLUMN_CRON], space);
    info.job.zone = hr_copy_text(columns[HR_COLUMN_ZONE], space);
    return info;
}

static bool is_name(const char *text, size_t longest)
{
    return text && *text && strnlen(text, longest + 1) <= longest && hr_is_utf8(text);
}

const char *hr_check_kind(const char *kind)
{
    return is_name(kind, HORAE_STORE_MAX_KIND) ? NULL : "a kind must be 1 to 200 bytes of UTF-8";
}

const char *hr_check_key(const char *key)
{
    return is_name(key, HORAE_STORE_MAX_KEY) ? NULL : "a key must be 1 to 1,000 bytes of UTF-8";
}

const char *hr_check_order(const char *order)
{
    return is_name(order, HORAE_STORE_MAX_ORDER) ? NULL
                                                 : "an order must be 1 to 500 bytes of UTF-8";
}

const char *hr_check_group(const char *group)
{
    return is_name(group, HORAE_STORE_MAX_GROUP) ? NULL : "a group must be 1 to 500 bytes of UTF-8";
}

/* store/sql/triggers.h has these rules for a plain INSERT. */
static const char *check_queueing(const horae_stored_job *job, bool recurs)
{
    const char *problem;
    if ((job->order && (problem = hr_check_order(job->order))) ||
        (job->group && (problem = hr_check_group(job->group))))
        return problem;
    if (job->priority < HR_LOWEST_PRIORITY || job->priority > HR_HIGHEST_PRIORITY)
        return "a priority must be from -2 to 2";
    if (job->order && recurs)
        return "a recurring job cannot have an order, since it would never give up its turn";
    if (job->last && !job->group)
        return "a last job needs a group";
    if (job->last && recurs)
        return "a last job cannot recur";
    if (job->last && job->order)
        return "a last job cannot have an order, since it could hold up a job that it waits for";
    return NULL;
}

const char *hr_check_job(const horae_stored_job *job)
{
    const bool recurs = job->cron || job->period.ns != 0;
    const char *problem = hr_check_kind(job->kind);
    if (problem || (job->key && (problem = hr_check_key(job->key))))
        return problem;
    if (job->size > HORAE_STORE_MAX_PAYLOAD)
        return "a payload must be at most 16 MiB";
    if (job->size > 0 && !job->payload)
        return "a size needs a payload";
    if ((job->delay.ns != 0) + (job->at.unix_ns != 0) + (job->cron != NULL) +
            (job->period.ns != 0) >
        1)
        return "only one of delay, at, cron and period may be set";
    if (job->period.ns < 0)
        return "a period must be positive";
    if (job->zone && !job->cron)
        return "a zone needs a cron";
    if (job->cron && !(hr_is_utf8(job->cron) && (!job->zone || hr_is_utf8(job->zone))))
        return "a cron and its zone must be UTF-8";
    if (recurs && !job->key)
        return "a recurring job needs a key";
    if ((unsigned)job->if_present > HORAE_PUT_UPDATE)
        return "if_present must be HORAE_PUT_REPLACE, HORAE_PUT_KEEP or HORAE_PUT_UPDATE";
    if (recurs && job->if_present == HORAE_PUT_UPDATE)
        return "a recurring job cannot be put with HORAE_PUT_UPDATE: a plain put updates its "
               "payload";
    return check_queueing(job, recurs);
}

horae_status hr_parse_stored_cron(const horae_stored_job *job, horae_cron **cron,
                                  horae_cron_error *error)
{
    const horae_cron_options options = {.zone = job->zone ? job->zone : "UTC"};
    return horae_cron_parse(job->cron, &options, cron, error);
}
