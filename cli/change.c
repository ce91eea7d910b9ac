/* The commands that make a store, or change the jobs that are in it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/database.h"
#include "cli/filters.h"
#include "cli/format.h"
#include "cli/json.h"
#include "cli/progress.h"
#include "cli/values.h"

exit_status run_init(const command_line *line)
{
    open_database(line->database, true);
    return DONE;
}

exit_status run_cancel(const command_line *line)
{
    const char *const kind = line->operands[0], *const key = line->operands[1];
    if (check(horae_store_cancel(open_database(line->database, false), kind, key)))
        return DONE;
    char shown_kind[1024];
    (void)snprintf(shown_kind, sizeof shown_kind, "%s", quoted(kind));
    return complain(NO_SUCH_JOB, "no job has the kind %s and the key %s", shown_kind, quoted(key));
}

/* A retry or a removal of some jobs. */
typedef struct {
    horae_status (*call)(horae_store *store, uint64_t id);
    horae_status (*call_all)(horae_store *store, const horae_store_filter *filter, size_t *count);
    const char *verb, *past_tense;
    horae_store *store;
    size_t count;
} change;

/* Prints how many jobs were changed. `note` is added to the sentence, and left out of JSON. */
static void report(const change *self, const command_line *line, const char *note)
{
    if (line->options[JSON]) {
        json_open(NULL, '{');
        json_count(self->past_tense, self->count);
        json_close('}');
    } else {
        printf("%s %zu job%s%s\n", self->past_tense, self->count, self->count == 1 ? "" : "s",
               note);
    }
}

static bool change_by_id(change *self, uint64_t id, bool force)
{
    horae_stored_info *const job = find_job(self->store, id, false);
    if (!job)
        return false;
    const horae_stored_state state = job->state;
    free(job);
    const bool allowed = state == HORAE_STORED_DEAD || force;
    const bool changed = allowed && check(self->call(self->store, id));
    if (!allowed)
        complain(NO_SUCH_JOB, "job %" PRIu64 " is %s, not dead: see --force", id,
                 format_state(state));
    else if (!changed)
        complain(NO_SUCH_JOB, "cannot %s job %" PRIu64 ": it is running, or has just ended",
                 self->verb, id);
    self->count += changed;
    return changed;
}

/* The first filter that is given, or OPTION_COUNT. */
static option_id first_filter(const command_line *line)
{
    option_id id = 0;
    while (id < OPTION_COUNT && !(line->options[id] && JOB_FILTERS & OPTION_BIT(id)))
        id++;
    return id;
}

static exit_status change_by_ids(change *self, const command_line *line)
{
    if (first_filter(line) != OPTION_COUNT)
        refuse("--%s goes with --dead or --all, not with ids", option_name(first_filter(line)));
    for (size_t i = 0; i < line->operand_count; i++)
        read_id(line->operands[i]); /* so that a mistyped one stops it before any change */
    exit_status status = DONE;
    self->store = open_database(line->database, false);
    for (size_t i = 0; i < line->operand_count; i++)
        if (!change_by_id(self, read_id(line->operands[i]), line->options[FORCE] != NULL))
            status = NO_SUCH_JOB;
    report(self, line, "");
    return status;
}

static horae_store_filter read_bulk_filter(const command_line *line)
{
    const char *const *const options = line->options;
    const horae_store_filter filter = read_filter(line, options[DEAD]);
    if (options[DEAD] && options[STATE])
        refuse("--state goes with --all, not with --dead");
    if (options[FORCE] && !options[STATE])
        refuse("--force goes with ids, or with --all and --state");
    if (filter.states & ~(1U << HORAE_STORED_DEAD) && !options[FORCE])
        refuse("to change jobs that are not dead, add --force");
    return filter;
}

/* Changes every job that the filter selects. If the store fails midway, the changes made so far
 * stay, so their count is still printed. */
static exit_status change_in_bulk(change *self, const command_line *line)
{
    horae_store_filter filter = read_bulk_filter(line);
    self->store = open_database(line->database, false);
    progress shown = start_progress(self->past_tense);
    filter.progress = show_progress;
    filter.context = &shown;
    const horae_status status = self->call_all(self->store, &filter, &self->count);
    end_progress(&shown);
    char note[1024] = "";
    if (self->count == 0 && line->options[DEAD] && first_filter(line) == OPTION_COUNT)
        (void)snprintf(note, sizeof note, ": none of the kind %s is dead", quoted(filter.kind));
    if (status == HORAE_OK || self->count > 0)
        report(self, line, note);
    check(status);
    return DONE;
}

static exit_status run_change(const command_line *line, change self)
{
    if (!!line->options[DEAD] + !!line->options[ALL] + (line->operand_count > 0) != 1)
        refuse("%s takes either ids or --dead KIND or --all", self.verb);
    return (line->operand_count > 0 ? change_by_ids : change_in_bulk)(&self, line);
}

exit_status run_retry(const command_line *line)
{
    return run_change(line, (change){.call = horae_store_retry,
                                     .call_all = horae_store_retry_all,
                                     .verb = "retry",
                                     .past_tense = "retried"});
}

exit_status run_remove(const command_line *line)
{
    return run_change(line, (change){.call = horae_store_remove,
                                     .call_all = horae_store_remove_all,
                                     .verb = "remove",
                                     .past_tense = "removed"});
}
