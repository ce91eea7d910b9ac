#include "cli/arguments.h"

#include <getopt.h>
#include <horae/version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/messages.h"

static const char help[] =
    "usage: horae-jobs DATABASE [COMMAND]\n"
    "\n"
    "Looks at and changes the durable jobs in DATABASE, which is an SQLite file or a\n"
    "PostgreSQL connection string: postgresql://host/name or 'host=... dbname=...'.\n"
    "\n"
    "Looking:\n"
    "  counts                   how each kind's jobs stand; the default command\n"
    "  list [KIND]              a line for each job; takes filters\n"
    "    --after ID               only those with a higher id\n"
    "  show ID                  all of one job, why it waits, and its last runs\n"
    "  history [KIND]           recorded runs, newest first; takes filters\n"
    "    --id ID                  only those of this job\n"
    "  schedules [KIND]         recurring jobs: next run, last result and failures\n"
    "    --run KEY                run the one of this kind and key now\n"
    "  errors [KIND]            dead jobs, grouped by their error\n"
    "  rules                    the pauses and limits that are in force\n"
    "  replicas                 the live replicas, and the kinds that they handle\n"
    "  metrics                  figures in Prometheus's text format\n"
    "  serve                    serve a web page and /metrics, and print its link\n"
    "    --port PORT              by default, any free one\n"
    "    --listen ADDRESS         by default, 127.0.0.1\n"
    "    --allow-host NAME        also answer to this host name\n"
    "    --token-file FILE        also accept the token in it, as from a scraper\n"
    "    --read-only              forbid changes\n"
    "\n"
    "Changing:\n"
    "  put KIND PAYLOAD         add a job; PAYLOAD is - for stdin, or '' for none\n"
    "    --key KEY                replace the job of this kind and key, if any\n"
    "    --if-present WAY         replace, keep or update that job\n"
    "    --delay DURATION         run it after this long, such as 90s or PT5M\n"
    "    --at TIME                or at this time, such as 2030-03-01T09:00Z\n"
    "    --cron EXPRESSION        or at these times; needs --key\n"
    "    --period DURATION        or now, and then at this rate; needs --key\n"
    "    --zone ZONE              for --at or --cron; a cron's default is UTC\n"
    "    --priority N             from -2 to 2; a higher one starts first\n"
    "    --order ORDER            run it after the jobs that have this order\n"
    "    --group GROUP            for limits, a pause and --last\n"
    "    --last                   run it once the rest of its group is done\n"
    "  cancel KIND KEY          delete a job; a running one is asked to stop\n"
    "  retry ID...              run dead jobs again, now\n"
    "  remove ID...             delete dead jobs\n"
    "    --dead KIND              in place of ids: this kind's; takes filters\n"
    "    --all                    in place of ids: every kind's; takes filters\n"
    "    --force                  with ids or --state: also jobs that are not dead\n"
    "  pause KIND               start no more of its jobs; or give --group GROUP\n"
    "    --for DURATION           only for this long\n"
    "  resume KIND              end a pause; or give --group GROUP\n"
    "  limit KIND               set its limits; or give --group GROUP\n"
    "    --at-once N              jobs that may run at once, across all replicas\n"
    "    --interval DURATION      between starts, on average\n"
    "    --burst N                starts that may be saved up\n"
    "    --none                   remove them all\n"
    "  init                     create the file, or the tables; nothing else does\n"
    "\n"
    "Filters:\n"
    "  --kind KIND, --key KEY, --order ORDER, --group GROUP, --error NUMBER\n"
    "  --state STATE,...        waiting, running or dead; not for history\n"
    "  --limit N                only the first so many\n"
    "\n"
    "  --json                   print JSON, for a script\n"
    "  -h, --help               show this\n"
    "  -V, --version            show the version\n"
    "\n"
    "Exit status: 0 done; 1 the database, input or output failed; 2 bad usage;\n"
    "3 no such job, or not in that state. See horae-jobs(1).\n";

/* For a long option, getopt_long returns its option_id plus this number, so that the result cannot
 * be mistaken for the letter of a short option. */
enum { LONG_ONLY = 256 };

static const struct option options[] = {
    [KEY] = {"key", required_argument, NULL, LONG_ONLY + KEY},
    [DELAY] = {"delay", required_argument, NULL, LONG_ONLY + DELAY},
    [AT] = {"at", required_argument, NULL, LONG_ONLY + AT},
    [CRON] = {"cron", required_argument, NULL, LONG_ONLY + CRON},
    [ZONE] = {"zone", required_argument, NULL, LONG_ONLY + ZONE},
    [PERIOD] = {"period", required_argument, NULL, LONG_ONLY + PERIOD},
    [STATE] = {"state", required_argument, NULL, LONG_ONLY + STATE},
    [DEAD] = {"dead", required_argument, NULL, LONG_ONLY + DEAD},
    [FORCE] = {"force", no_argument, NULL, LONG_ONLY + FORCE},
    [JSON] = {"json", no_argument, NULL, LONG_ONLY + JSON},
    [KIND] = {"kind", required_argument, NULL, LONG_ONLY + KIND},
    [ORDER] = {"order", required_argument, NULL, LONG_ONLY + ORDER},
    [GROUP] = {"group", required_argument, NULL, LONG_ONLY + GROUP},
    [ERROR_CODE] = {"error", required_argument, NULL, LONG_ONLY + ERROR_CODE},
    [JOB_ID] = {"id", required_argument, NULL, LONG_ONLY + JOB_ID},
    [LIMIT] = {"limit", required_argument, NULL, LONG_ONLY + LIMIT},
    [AFTER] = {"after", required_argument, NULL, LONG_ONLY + AFTER},
    [ALL] = {"all", no_argument, NULL, LONG_ONLY + ALL},
    [PRIORITY] = {"priority", required_argument, NULL, LONG_ONLY + PRIORITY},
    [LAST] = {"last", no_argument, NULL, LONG_ONLY + LAST},
    [IF_PRESENT] = {"if-present", required_argument, NULL, LONG_ONLY + IF_PRESENT},
    [RUN_NOW] = {"run", required_argument, NULL, LONG_ONLY + RUN_NOW},
    [FOR_TIME] = {"for", required_argument, NULL, LONG_ONLY + FOR_TIME},
    [AT_ONCE] = {"at-once", required_argument, NULL, LONG_ONLY + AT_ONCE},
    [INTERVAL] = {"interval", required_argument, NULL, LONG_ONLY + INTERVAL},
    [BURST] = {"burst", required_argument, NULL, LONG_ONLY + BURST},
    [NO_LIMITS] = {"none", no_argument, NULL, LONG_ONLY + NO_LIMITS},
    [PORT] = {"port", required_argument, NULL, LONG_ONLY + PORT},
    [LISTEN] = {"listen", required_argument, NULL, LONG_ONLY + LISTEN},
    [ALLOW_HOST] = {"allow-host", required_argument, NULL, LONG_ONLY + ALLOW_HOST},
    [TOKEN_FILE] = {"token-file", required_argument, NULL, LONG_ONLY + TOKEN_FILE},
    [READ_ONLY] = {"read-only", no_argument, NULL, LONG_ONLY + READ_ONLY},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

const char *option_name(option_id id)
{
    return options[id].name;
}

/* getopt's own message would show the option's value, which may be a password. */
static _Noreturn void refuse_option(char *argument)
{
    char letter[] = {'-', (char)optopt, '\0'};
    if (optopt >= LONG_ONLY || optopt == 'h' || optopt == 'V')
        refuse("--%s takes no value", optopt == 'h' ? "help"
                                      : optopt == 'V'
                                          ? "version"
                                          : option_name((option_id)(optopt - LONG_ONLY)));
    if (!optopt)
        argument[strcspn(argument, "=")] = '\0';
    refuse("unknown or ambiguous option %s; put -- before a payload or key that starts with a dash",
           quoted(optopt ? letter : argument));
}

/* Word processors and web pages turn -- into a long dash. An option pasted from one would then be
 * taken for a payload, so it is refused. */
static void refuse_long_dash(const char *argument)
{
    const size_t dash = strlen("\u2013");
    if (strncmp(argument, "\u2013", dash) != 0 && strncmp(argument, "\u2014", dash) != 0)
        return;
    for (const struct option *each = options; each->name; each++)
        if (strncmp(argument + dash, each->name, strlen(each->name)) == 0)
            refuse("--%s is written with a long dash: type two hyphens", each->name);
}

static void set_option(command_line *line, option_id id)
{
    if (line->options[id])
        refuse("--%s is given twice", option_name(id));
    line->options[id] = optarg ? optarg : "";
}

command_line read_arguments(int argc, char *argv[])
{
    command_line line = {0};
    char **const words = argv + 1; /* those that are not options, gathered at the front */
    size_t count = 0;
    for (int found; (found = getopt_long(argc, argv, "-:hV", options, NULL)) != -1;) {
        switch (found) {
        case 1:
            refuse_long_dash(optarg);
            words[count++] = optarg;
            break;
        case 'h':
            (void)fputs(help, stdout);
            exit(DONE);
        case 'V':
            printf("horae-jobs %d.%d.%d\n", HORAE_VERSION_MAJOR, HORAE_VERSION_MINOR,
                   HORAE_VERSION_PATCH);
            exit(DONE);
        case ':':
            if (optopt == LONG_ONLY + DEAD)
                refuse("--dead needs a kind, and goes with retry or remove; " HOW_TO_LIST_DEAD);
            refuse("--%s needs a value", option_name((option_id)(optopt - LONG_ONLY)));
        case '?':
            refuse_option(argv[optind - 1]);
        default:
            set_option(&line, (option_id)(found - LONG_ONLY));
        }
    }
    while (optind < argc)
        words[count++] = argv[optind++];
    if (count == 0)
        refuse("name a database: an SQLite file or a PostgreSQL connection string");
    line.database = words[0];
    if (count > 1) {
        line.command = words[1];
        line.operands = words + 2;
        line.operand_count = count - 2;
    }
    return line;
}
