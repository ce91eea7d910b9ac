/* The pieces that more than one screen has. */
#ifndef HORAE_CLI_PAGE_PARTS_H
#define HORAE_CLI_PAGE_PARTS_H

#include "cli/format.h"
#include "cli/page/visit.h"

/* In a table, names and explanations are cut to so many bytes. A job's own screen has all. */
enum { BRIEF_NAME = 60, BRIEF_TEXT = 140 };

/* Such as 1,200; "1,200 jobs"; and "2030-03-01 09:00:00 UTC". */
phrase with_commas(uint64_t number);
phrase count_of(uint64_t count, const char *noun);
phrase date_in_utc(horae_wall_time time);

/* A table. On a narrow screen each row becomes a card, in which each cell shows its title. */
typedef struct {
    html *out;
    const char *const *titles;
    size_t column;
} grid;

/* `titles` ends with NULL. One that starts with # is over numbers, and "" is over buttons. */
grid grid_start(html *out, const char *name, const char *const titles[]);

/* Starts the next cell, and a row if need be. Returns where to write what it holds. */
html *next_cell(grid *self);
void grid_end(const grid *self);

/* The style sheet gives each tone a colour and a sign: "good", "bad", "warn", "busy" or "idle". */
void put_badge(html *out, const char *tone, const char *text);
void put_state(html *out, const horae_stored_info *job);
const char *tone_of(horae_status outcome);
void put_outcome(html *out, horae_status outcome);

/* How long ago or ahead it is. The date is its tooltip. */
void put_age(visit *self, horae_wall_time time);

/* The number is left out if it is 0, or if the explanation starts with it. */
void put_error(html *out, int error, const char *explanation, size_t most);
void put_recurrence(html *out, const horae_stored_job *job);

/* A link to the jobs of a kind. */
void put_kind(html *out, const char *kind);

/* A card that says why there is nothing to show, and what to do. */
void put_nothing(html *out, const char *title, const char *advice);

/* Links to the first page and the next, of the screen in hand. `last` is 0 on the last page. */
void put_pager(visit *self, uint64_t last);

/* These write nothing if changes are forbidden. A screen reader says `subject` after the label. */
void put_button(visit *self, const char *change, query target, const char *label,
                const char *subject);
void put_removal_link(visit *self, query target, const char *label, const char *subject);

/* "Retry" or "Run now", as suits the job. `back` has the screen to come back to. */
void put_start_button(visit *self, const horae_stored_info *job, query back);

#endif
