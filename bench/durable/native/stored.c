#include "stored.h"

#include <inttypes.h>
#include <stdio.h>

void mark(int64_t done, int session)
{
    printf("mark %" PRId64 " %d\n", done, session);
    fflush(stdout);
    getchar(); /* a trial that wants no marks has closed the input */
}

void call_in_a_row(call_fn *call)
{
    const int64_t count = param("count");
    const int64_t warmup = param("warmup");
    for (int64_t number = 0; number < count; number++) {
        if (number == warmup)
            mark(number, 0);
        call(number);
    }
    mark(count, 0);
}

void call_now_and_then(call_fn *call)
{
    const int64_t count = param("count");
    const int64_t warmup = param("warmup");
    const int64_t gap = param("gap_ms") * MILLISECOND;
    uint64_t random = RANDOM_SEED;
    for (int64_t number = 0; number < count; number++) {
        sleep_ns(gap / 2 + random_below(&random, gap));
        if (number == warmup || number == count - 1)
            mark(number, 0);
        call(number);
    }
    sleep_ns(gap); /* so that this process's exit does not slow the last job */
}

int64_t bytes_written(void)
{
    FILE *const file = fopen("/proc/self/io", "r");
    require(file != NULL, "/proc/self/io is readable");
    int64_t bytes = -1;
    char line[256];
    while (bytes < 0 && fgets(line, sizeof line, file))
        sscanf(line, "wchar: %" SCNd64, &bytes);
    fclose(file);
    require(bytes >= 0, "/proc/self/io counts the bytes written");
    return bytes;
}
