/* The parameters in the page's addresses: reading them, and making links that have them. */
#ifndef HORAE_CLI_PAGE_QUERY_H
#define HORAE_CLI_PAGE_QUERY_H

#include <horae/store.h>

/* A field that is NULL or zero is not in the address. */
typedef struct {
    const char *kind, *key, *order, *group;
    const char *state; /* as format_state gives it */
    const char *was;   /* the state in which a job was when its removal was confirmed */
    const char *error; /* a number */
    const char *span;  /* of the charts: "hour" or "day" */
    const char *from;  /* the screen to go back to after a change */
    const char *did;   /* the change that was just made, */
    uint64_t count;    /* and to how many jobs */
    uint64_t id, after;
} query;

/* Stores one decoded parameter in the query, without copying `value`. Returns NULL, or a message
 * that says what is wrong with it. An empty or unknown parameter is ignored, unless `is_change` is
 * set: ignoring part of a change's filter would make it touch more jobs. */
const char *query_take(query *self, const char *name, const char *value, size_t size,
                       bool is_change);

/* Returns a filter for the jobs that the query selects, without their payloads. */
horae_store_filter query_filter(const query *self);

/* A link's address. It has room for the longest values that query_take accepts. */
typedef struct {
    char text[8192];
} address;

/* Returns the address of a screen. It is relative, so that it works both inside the random folder
 * that browsers use (see guards.h) and outside it. */
address address_of(const char *screen, const query *parameters);

/* As in LINK("job", .id = 7). The string lasts to the end of the statement. */
#define LINK(screen, ...) address_of(screen, &(query){__VA_ARGS__}).text

#endif
