/* A store's figures in Prometheus's text format. */
#ifndef HORAE_CLI_METRICS_H
#define HORAE_CLI_METRICS_H

#include <horae/store.h>
#include <stdio.h>

/* Safe on any thread. If a call on the store fails, it writes nothing and returns that status. */
horae_status write_metrics(FILE *out, horae_store *store);

#endif
