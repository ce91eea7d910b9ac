/* Hearing that there may be new jobs. A hint only saves waiting for the next poll. */
#ifndef HORAE_STORE_HINTS_H
#define HORAE_STORE_HINTS_H

#include "store/store.h"

typedef struct {
    hr_thread thread;
    horae_store *store;
    hr_file_watch *files; /* unless the engine listens */
    hr_system_poller *stop;
    int stop_fd;
    atomic_bool stopping;
} hr_hints;

/* Starts a thread that sets the store's `hint`. */
horae_status hr_hints_start(hr_hints *self, horae_store *store);

/* No lock held. */
void hr_hints_stop(hr_hints *self);

#endif
