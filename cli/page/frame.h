/* What is around every screen, and the screens that only say something. */
#ifndef HORAE_CLI_PAGE_FRAME_H
#define HORAE_CLI_PAGE_FRAME_H

#include "cli/page/visit.h"

typedef enum { STILL, REFRESHING } liveness;

/* A screen goes between these two. It writes its own heading. */
void frame_start(visit *self, const char *title, liveness live);
void frame_end(visit *self);

void show_refusal(visit *self, unsigned status, const char *title, const char *why);
void show_outage(visit *self, const char *why);

#endif
