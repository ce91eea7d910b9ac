/* The pieces that more than one screen has. */
#ifndef HORAE_CLI_PAGE_PARTS_H
#define HORAE_CLI_PAGE_PARTS_H

#include "cli/format.h"
#include "cli/page/visit.h"

/* In a table, names and explanations are cut to this many bytes. A job's own screen shows them in
 * full. */
enum { BRIEF_NAME = 60, BRIEF_TEXT = 140 };

/* These return text such as "1,200", "1,200 jobs" and "2030-03-01 09:00:00 UTC", in that order. */
phrase with_commas(uint64_t number);
phrase count_of(uint64_t count, const char *noun);
phrase date_in_utc(horae_wall_time time);

/* A table. On a narrow screen each row becomes a card, in which each cell shows its title. */
typedef struct {
    html *out;
    const char *const *titles;
    size_t column;
} grid;

/* Starts a table. `titles` ends with NULL. A title that starts with # marks a column of numbers,
 * and an empty title marks a column of buttons. */
grid grid_start(html *out, const char *name, const char *const titles[]);

/* Starts the next cell, and a row if need be. Returns where to write what it holds. */
html *next_cell(grid *self);
void grid_end(const grid *self);

/* The style sheet gives each tone a colour and a sign: "good", "bad", "warn", "busy" or "idle". */
void put_badge(html *out, const char *tone, const char *text);
void put_state(html *out, const horae_stored_info *job);
const char *tone_of(horae_status outcome);
void put_outcome(html *out, horae_status outcome);

/* Writes how long ago or how far ahead `time` is, with the date as a tooltip. */
void put_age(visit *self, horae_wall_time time);

/* Writes an error's number and explanation. The number is left out if it is 0, or if the
 * explanation starts with it. */
void put_error(html *out, int error, const char *explanation, size_t most);
void put_recurrence(html *out, const horae_stored_job *job);

/* A link to the jobs of a kind. */
void put_kind(html *out, const char *kind);

/* A card that says why there is nothing to show, and what to do. */
void put_nothing(html *out, const char *title, const char *advice);

/* Writes links to the first page and the next page of the current screen. `last` is the id of the
 * last job shown, or 0 if there is no next page. */
void put_pager(visit *self, uint64_t last);

/* These write a button that makes a change, and a link to the screen that confirms a removal. They
 * write nothing if the page is read-only. A screen reader says `subject` after the label. */
void put_button(visit *self, const char *change, query target, const char *label,
                const char *subject);
void put_removal_link(visit *self, query target, const char *label, const char *subject);

/* Writes a "Retry" button for a dead job, or "Run now" for a waiting one. `back` names the screen
 * to return to. */
void put_start_button(visit *self, const horae_stored_info *job, query back);

#endif
