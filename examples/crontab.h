/* Reads a user's crontab for cron_daemon.c: comments, NAME=value settings, and jobs.
 *
 *     CRON_TZ=Europe/Paris
 *     30 2 * * MON-FRI  tar czf /backup/$(date +\%F).tgz /srv
 *     @hourly           fetch-mail
 *
 * A setting goes into the environment of the jobs below it. CRON_TZ is also their time zone, and
 * SHELL runs their commands. */
#ifndef EXAMPLES_CRONTAB_H
#define EXAMPLES_CRONTAB_H

#include <err.h>
#include <horae/horae.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"
#define DIGITS "0123456789"
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_" DIGITS
#define NO_BREAK_SPACE "\xc2\xa0"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* One line of a crontab: a setting or a job. The entries are linked from the last line up to the
 * first, so a job can find the settings above it. A pointer to the last entry stands for the whole
 * crontab. */
typedef struct entry {
    struct entry *above;
    const char *command; /* NULL in a setting */
    horae_cron *cron;    /* NULL in a setting */
    char text[];         /* "NAME=value"; or the schedule, and after its terminator the command */
} entry;

static inline void crontab_free(entry *last)
{
    while (last) {
        entry *const above = last->above;
        horae_cron_destroy(last->cron);
        free(last);
        last = above;
    }
}

/* The value in force at `e` for a `prefix` such as "SHELL=", or NULL. */
static inline const char *crontab_setting(const entry *e, const char *prefix)
{
    for (; e; e = e->above) {
        if (!e->command && strncmp(e->text, prefix, strlen(prefix)) == 0)
            return e->text + strlen(prefix);
    }
    return NULL;
}

static inline char *skip_blanks(char *text)
{
    return text + strspn(text, BLANKS);
}

/* Turns `NAME = "value"` into `NAME=value`. False if the text is not a setting. */
static inline bool parse_setting(char *text)
{
    char *const name_end = text + strspn(text, NAME_CHARACTERS);
    if (name_end == text || *skip_blanks(name_end) != '=')
        return false;
    const char *value = skip_blanks(skip_blanks(name_end) + 1);
    size_t length = strlen(value);
    if (length >= 2 && strchr("\"'", value[0]) && value[length - 1] == value[0]) {
        value++;
        length -= 2;
    }
    *name_end = '=';
    memmove(name_end + 1, value, length);
    name_end[1 + length] = '\0';
    return true;
}

/* Turns each \% into %, as cron does. Returns false for a bare %, which in cron starts the
 * command's standard input. */
static inline bool unescape_percents(char *command)
{
    for (char *percent = command; (percent = strchr(percent, '%'));) {
        if (percent == command || percent[-1] != '\\')
            return false;
        memmove(percent - 1, percent, strlen(percent) + 1);
    }
    return true;
}

/* Splits a job's line into its schedule and its command. Returns NULL on success, or else a
 * message, which may point into `error`. */
static inline const char *parse_job(entry *job, bool seconds, horae_cron_error *error)
{
    char *end = job->text;
    for (int fields = *end == '@' ? 1 : seconds ? 6 : 5; fields > 0; fields--) {
        end = skip_blanks(end);
        end += strcspn(end, BLANKS);
    }
    char *const command = skip_blanks(end);
    *end = '\0';
    job->command = command;

    if (strstr(job->text, NO_BREAK_SPACE))
        return "the schedule has a no-break space; retype it with plain spaces";
    const char *const zone = crontab_setting(job->above, "CRON_TZ=");
    const horae_cron_options options = {
        .zone = zone && *zone != '\0' ? zone : NULL,
        .dialect = seconds ? HORAE_CRON_DEFAULT : HORAE_CRON_UNIX,
    };
    if (horae_cron_parse(job->text, &options, &job->cron, error) != HORAE_OK)
        return error->message;
    if (*command == '\0')
        return "no command follows the schedule";
    if (strspn(command, "*?/,-" DIGITS) == strcspn(command, BLANKS))
        return "the schedule has a field too many; a seconds field needs --seconds";
    if (!unescape_percents(command))
        return "write % as \\%; passing input to the command after a bare % is not supported";
    return NULL;
}

/* Adds what the line holds, if anything, to `*last`. Returns as parse_job does. */
static inline const char *parse_line(char *line, size_t length, bool seconds, entry **last,
                                     horae_cron_error *error)
{
    if (strlen(line) != length)
        return "this is not plain text; save the file as UTF-8";
    while (length > 0 && strchr(BLANKS "\r\n", line[length - 1]))
        line[--length] = '\0';
    if (strchr(line, '\r'))
        return "a carriage return is inside the line; end lines with LF or CRLF";
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line = skip_blanks(line);
    if (*line == '\0' || *line == '#')
        return NULL;

    const size_t size = strlen(line) + 1;
    entry *const e = calloc(1, sizeof *e + size);
    if (!e)
        return "out of memory";
    memcpy(e->text, line, size);
    e->above = *last;
    *last = e;
    if (!parse_setting(e->text))
        return parse_job(e, seconds, error);
    const bool is_zone = strncmp(e->text, "CRON_TZ=", 8) == 0 || strncmp(e->text, "TZ=", 3) == 0;
    return is_zone && strpbrk(e->text, BLANKS) ? "put the zone on a line of its own" : NULL;
}

/* Reads the file into `*last`. With `seconds`, schedules have six fields, seconds first. If any
 * lines are bad, it reports them all on stderr, sets `*last` to NULL and returns false. */
static inline bool crontab_read(const char *path, bool seconds, entry **last)
{
    *last = NULL;
    FILE *const file = fopen(path, "re");
    if (!file) {
        warn("%s", path);
        return false;
    }
    bool good = true;
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length;
    for (unsigned number = 1; (length = getline(&line, &capacity, file)) >= 0; number++) {
        horae_cron_error error;
        const char *const fault = parse_line(line, (size_t)length, seconds, last, &error);
        if (fault) {
            warnx("%s:%u: %s", path, number, fault);
            good = false;
        }
    }
    if (!feof(file)) {
        warn("%s", path);
        good = false;
    }
    free(line);
    (void)fclose(file);
    if (!good) {
        crontab_free(*last);
        *last = NULL;
    }
    return good;
}

#endif
