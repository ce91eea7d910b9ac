/* A store's figures in Prometheus's text format. */
#ifndef HORAE_CLI_METRICS_H
#define HORAE_CLI_METRICS_H

#include <horae/store.h>
#include <stdio.h>

typedef struct {
    const char *name, *help;
    const char *kind, *state; /* its labels; either may be NULL */
    double value;
} sample;

typedef void (*visit_sample)(void *context, const sample *each);

/* visit_metrics calls `visit` for each sample, and write_metrics prints them all. Both are safe on
 * any thread. If a call on the store fails, they give no sample and return that status. */
horae_status visit_metrics(horae_store *store, visit_sample visit, void *context);
horae_status write_metrics(FILE *out, horae_store *store);

#endif
