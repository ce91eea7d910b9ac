/* horae: thread pools, timers, cron jobs, retries and futures. Link with -lhorae. */
#ifndef HORAE_HORAE_H
#define HORAE_HORAE_H

#include <horae/clock.h>
#include <horae/cron.h>
#include <horae/delay_queue.h>
#include <horae/duration.h>
#include <horae/executor.h>
#include <horae/future.h>
#include <horae/group.h>
#include <horae/job.h>
#include <horae/log.h>
#include <horae/promise.h>
#include <horae/queue.h>
#include <horae/retry.h>
#include <horae/scheduler.h>
#include <horae/status.h>
#include <horae/store.h>
#include <horae/task.h>
#include <horae/thread.h>
#include <horae/timer.h>
#include <horae/version.h>

#endif
