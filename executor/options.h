/* The defaults that replace zeros in an executor's options. */
#ifndef HORAE_EXECUTOR_OPTIONS_H
#define HORAE_EXECUTOR_OPTIONS_H

#include <horae/executor.h>

void hr_default_sizes(unsigned *core, unsigned *max);
int64_t hr_default_keep_alive(horae_duration keep_alive);

#endif
