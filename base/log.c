#include "base/log.h"

#include <errno.h>
#include <horae/log.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/cold.h"
#include "base/fork.h"
#include "base/time.h"

/* Enough for a name, a reason and an explanation in which every byte had to be escaped. */
enum { LONGEST_LINE = 12 << 10 };

typedef void (*log_function)(void *context, const char *line);

/* A seqlock. A reader must get a function together with its own context, and cannot take a lock. So
 * it reads both again if `version` was odd, or changed meanwhile. All accesses are sequentially
 * consistent. Writers hold hr_process_lock. */
static atomic_uint version;
static _Atomic(log_function) function;
static _Atomic(void *) function_context;

HR_COLD void horae_set_log(void (*log)(void *context, const char *line), void *context)
{
    (void)hr_count_forks(); /* so that no fork can leave `version` odd */
    hr_lock(&hr_process_lock);
    hr_note_release(&version);
    version++;
    function = log;
    function_context = context;
    version++;
    hr_unlock(&hr_process_lock);
}

HR_COLD bool hr_log_offer(const char *line)
{
    for (;; hr_nap(HR_NEVER)) {
        const unsigned before = version;
        const log_function log = function;
        void *const context = function_context;
        if (before % 2 != 0 || version != before)
            continue;
        hr_note_acquire(&version);
        if (log)
            log(context, line);
        return log != NULL;
    }
}

HR_COLD void hr_log(const char *format, ...)
{
    const int saved = errno;
    char line[LONGEST_LINE] = "horae: ";
    const size_t start = strlen(line);
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line + start, sizeof line - start, format, arguments);
    va_end(arguments);
    hr_witness_no_locks();
    if (!hr_log_offer(line))
        (void)fprintf(stderr, "%s\n", line);
    errno = saved;
}
