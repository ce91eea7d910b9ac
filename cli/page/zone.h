/* A schedule's times, as a clock in its own zone shows them. */
#ifndef HORAE_CLI_PAGE_ZONE_H
#define HORAE_CLI_PAGE_ZONE_H

#include "cli/format.h"

/* Such as "Fri 01 Mar 2030, 02:30 Europe/Paris". It is in UTC, and says so, if the job has no zone
 * or this machine does not know it. Safe on any thread. */
phrase time_in_zone(const horae_stored_job *job, horae_wall_time time);

#endif
