/* The command that adds a job. */
#include <errno.h>
#include <horae/cron.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/database.h"
#include "cli/json.h"
#include "cli/values.h"

static void check_schedule(const char *const options[])
{
    if (!!options[DELAY] + !!options[AT] + !!options[CRON] + !!options[PERIOD] > 1)
        refuse("give only one of --delay, --at, --cron and --period");
    if (options[ZONE] && !options[AT] && !options[CRON])
        refuse("--zone goes with --at or --cron");
    if ((options[CRON] || options[PERIOD]) && !options[KEY])
        refuse("a recurring job needs --key, by which it can be changed or cancelled");
}

static void check_cron(const horae_stored_job *job)
{
    const horae_cron_options options = {.zone = job->zone ? job->zone : "UTC"};
    horae_cron *cron;
    horae_cron_error error;
    if (horae_cron_parse(job->cron, &options, &cron, &error) != HORAE_OK)
        refuse("--cron: %s", error.message);
    horae_cron_destroy(cron);
}

/* Fills in when the job runs. Extra space is removed from the cron expression and its zone, since
 * the store compares their text to tell whether a schedule has changed. The caller frees both. */
static void read_schedule(const char *const options[], horae_stored_job *job)
{
    check_schedule(options);
    if (options[DELAY])
        job->delay = read_duration("--delay", options[DELAY]);
    if (options[AT])
        job->at = read_time(options[AT], options[ZONE]);
    if (options[PERIOD] && (job->period = read_duration("--period", options[PERIOD])).ns == 0)
        refuse("--period must be more than zero");
    if (options[CRON]) {
        job->cron = tidied(options[CRON]);
        job->zone = options[ZONE] ? tidied(options[ZONE]) : NULL;
        check_cron(job);
    }
}

static void read_payload(const char *text, horae_stored_job *job)
{
    static char input[HORAE_STORE_MAX_PAYLOAD + 1];
    const bool from_stdin = strcmp(text, "-") == 0;
    job->payload = from_stdin ? input : text;
    job->size = from_stdin ? fread(input, 1, sizeof input, stdin) : strlen(text);
    if (from_stdin && ferror(stdin))
        exit((int)complain(FAILED, "cannot read the payload from stdin: %s", strerror(errno)));
    if (job->size > HORAE_STORE_MAX_PAYLOAD)
        refuse("a payload must be at most 16 MiB");
}

static horae_if_present read_if_present(const char *const options[])
{
    static const char *const ways[] = {
        [HORAE_PUT_REPLACE] = "replace", [HORAE_PUT_KEEP] = "keep", [HORAE_PUT_UPDATE] = "update"};
    if (!options[KEY])
        refuse("--if-present needs --key, by which it finds the job that is there");
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (is_word(options[IF_PRESENT], ways[i]))
            return (horae_if_present)i;
    refuse("--if-present %s: give replace, keep or update", quoted(options[IF_PRESENT]));
}

exit_status run_put(const command_line *line)
{
    uint64_t id;
    horae_stored_job job = {.kind = read_name("kind", line->operands[0]),
                            .key = read_name("key", line->options[KEY]),
                            .order = read_name("order", line->options[ORDER]),
                            .group = read_name("group", line->options[GROUP]),
                            .last = line->options[LAST] != NULL,
                            .id = &id};
    if (line->options[PRIORITY])
        job.priority = (short)read_integer("--priority", line->options[PRIORITY], -2, 2);
    if (line->options[IF_PRESENT])
        job.if_present = read_if_present(line->options);
    read_schedule(line->options, &job);
    horae_store *const store = open_database(line->database, false);
    read_payload(line->operands[1], &job);
    check(horae_store_put(store, &job, 1));
    if (line->options[JSON]) {
        json_open(NULL, '{');
        json_id("id", id);
        json_close('}');
    }
    free((char *)job.cron);
    free((char *)job.zone);
    return DONE;
}
