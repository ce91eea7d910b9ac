/* The header and footer of every screen, and the screens that only show an error. */
#ifndef HORAE_CLI_PAGE_FRAME_H
#define HORAE_CLI_PAGE_FRAME_H

#include "cli/page/visit.h"

typedef enum { STILL, REFRESHING } liveness;

/* A screen writes its content, heading included, between these two calls. */
void frame_start(visit *self, const char *title, liveness live);
void frame_end(visit *self);

void show_refusal(visit *self, unsigned status, const char *title, const char *why);
void show_outage(visit *self, const char *why);

#endif
