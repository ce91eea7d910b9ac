/* Prints the next fire times of a cron expression.
 *
 *     $ cron_next --zone Europe/Paris --from 2025-03-29 --count 2 '30 2 * * *'
 *     Sat 2025-03-29 02:30:00 +0100  1743211800
 *     Sun 2025-03-30 03:00:00 +0200  1743296400
 */
#include <getopt.h>
#include <horae/horae.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char usage[] =
    "usage: cron_next [options] 'EXPRESSION'\n"
    "  -z, --zone NAME     the IANA zone to read and print times in; the default is the "
    "machine's.\n"
    "                      A CRON_TZ= prefix moves only the expression to another zone\n"
    "  -f, --from TIME     start after YYYY-MM-DD[THH:MM[:SS]] in that zone, the same with Z\n"
    "                      for UTC, or @SECONDS since 1970; the default is now\n"
    "  -n, --count N       how many times to print; the default is 5\n"
    "  -d, --dialect NAME  default, unix, quartz or spring\n";

enum { EXIT_USAGE = 2 };

static int bad_usage(const char *fault)
{
    (void)fprintf(stderr, "cron_next: %s\n%s", fault, usage);
    return EXIT_USAGE;
}

static bool parse_integer(const char *text, long long min, long long max, long long *number)
{
    char *end;
    *number = strtoll(text, &end, 10);
    return end != text && *end == '\0' && *number >= min && *number <= max;
}

static bool parse_dialect(const char *text, horae_cron_dialect *dialect)
{
    static const char *const names[] = {[HORAE_CRON_DEFAULT] = "default",
                                        [HORAE_CRON_UNIX] = "unix",
                                        [HORAE_CRON_QUARTZ] = "quartz",
                                        [HORAE_CRON_SPRING] = "spring"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcasecmp(text, names[i]) == 0) {
            *dialect = (horae_cron_dialect)i;
            return true;
        }
    }
    return false;
}

/* To convert a date and time in `zone`, this writes it as a cron expression that fires once, and
 * asks horae when that is. */
static bool parse_date(const char *text, const char *zone, horae_wall_time *time)
{
    static const char *const formats[] = {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S",
                                          "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M", "%Y-%m-%d"};
    struct tm tm;
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < sizeof formats / sizeof *formats; i++) {
        tm = (struct tm){0};
        rest = strptime(text, formats[i], &tm);
    }
    if (!rest || (*rest != '\0' && strcmp(rest, "Z") != 0))
        return false;

    char once[64];
    const horae_cron_options options = {.zone = *rest ? "UTC" : zone};
    horae_cron *cron;
    if (strftime(once, sizeof once, "%S %M %H %d %m ? %Y", &tm) == 0 ||
        horae_cron_parse(once, &options, &cron, NULL) != HORAE_OK)
        return false;
    const bool found = horae_cron_next(cron, (horae_wall_time){INT64_MIN}, time);
    horae_cron_destroy(cron);
    return found;
}

static bool parse_start(const char *text, const char *zone, horae_wall_time *start)
{
    long long seconds = time(NULL);
    if (text && *text != '@')
        return parse_date(text, zone, start);
    if (text && !parse_integer(text + 1, INT64_MIN, INT64_MAX, &seconds))
        return false;
    start->unix_ns = horae_seconds(seconds).ns;
    return true;
}

/* Prints the expression with a caret under the fault. The offset counts bytes, not characters. */
static void show_error(const char *expression, const horae_cron_error *error)
{
    int column = 0;
    (void)fprintf(stderr, "cron_next: %s\n  ", error->message);
    for (size_t i = 0; expression[i] != '\0'; i++) {
        const unsigned char byte = (unsigned char)expression[i];
        (void)fputc(byte < ' ' || byte == 0x7f ? ' ' : byte, stderr);
        column += i < error->offset && (byte & 0xc0) != 0x80;
    }
    (void)fprintf(stderr, "\n  %*s^\n", column, "");
}

/* libc formats the time, and may read TZ differently from horae. Each line includes its offset from
 * UTC, so it names the right instant either way. */
static bool show_time(horae_wall_time time)
{
    const time_t seconds = time.unix_ns / horae_seconds(1).ns;
    struct tm tm;
    char text[64];
    return localtime_r(&seconds, &tm) &&
           strftime(text, sizeof text, "%a %Y-%m-%d %H:%M:%S %z", &tm) != 0 &&
           printf("%s  %lld\n", text, (long long)seconds) > 0;
}

static int show_times(const horae_cron *cron, const char *zone, horae_wall_time time,
                      long long count)
{
    if (zone && setenv("TZ", zone, 1) != 0)
        return EXIT_FAILURE;
    tzset();
    for (; count > 0 && horae_cron_next(cron, time, &time); count--) {
        if (!show_time(time))
            return EXIT_FAILURE;
    }
    if (count > 0)
        puts("no more");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    static const struct option known[] = {
        {"zone", required_argument, NULL, 'z'},  {"from", required_argument, NULL, 'f'},
        {"count", required_argument, NULL, 'n'}, {"dialect", required_argument, NULL, 'd'},
        {"help", no_argument, NULL, 'h'},        {NULL, 0, NULL, 0},
    };
    horae_cron_options options = {0};
    const char *from = NULL;
    long long count = 5;

    for (int option; (option = getopt_long(argc, argv, "z:f:n:d:h", known, NULL)) != -1;) {
        switch (option) {
        case 'z':
            options.zone = optarg;
            break;
        case 'f':
            from = optarg;
            break;
        case 'n':
            if (!parse_integer(optarg, 1, INT32_MAX, &count))
                return bad_usage("--count takes a whole number from 1");
            break;
        case 'd':
            if (!parse_dialect(optarg, &options.dialect))
                return bad_usage("--dialect takes default, unix, quartz or spring");
            break;
        case 'h':
            return fputs(usage, stdout) < 0;
        default:
            return bad_usage("these are the options");
        }
    }
    if (optind != argc - 1)
        return bad_usage("give one expression, in quotes so that the shell leaves it alone");

    horae_cron *cron;
    horae_cron_error error;
    if (horae_cron_parse(argv[optind], &options, &cron, &error) != HORAE_OK) {
        show_error(argv[optind], &error);
        return EXIT_FAILURE;
    }
    horae_wall_time start;
    const int status =
        parse_start(from, options.zone, &start)
            ? show_times(cron, options.zone, start, count)
            : bad_usage("--from takes a date from 1970 to 2199, such as 2025-03-29T14:30");
    horae_cron_destroy(cron);
    return status;
}
