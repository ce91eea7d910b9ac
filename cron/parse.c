/* Makes a cron from an expression and a zone. Every scheduler calls cron.c, so these functions are
 * kept apart from it: a program that parses no cron then links neither the parser nor its advice.
 */
#include <stdlib.h>

#include "cron/advice.h"
#include "cron/calendar.h"
#include "cron/expression.h"
#include "cron/hash.h"
#include "cron/next.h"
#include "cron/parsed.h"
#include "cron/zone_advice.h"

static bool check_options(const hr_report *report, const horae_cron_options *options)
{
    for (size_t i = 0; i < sizeof options->reserved / sizeof *options->reserved; i++) {
        if (options->reserved[i] != 0)
            return hr_refuse(report, NULL, "options: the reserved members must be zero");
    }
    if ((unsigned)options->dialect > HORAE_CRON_SPRING)
        return hr_refuse(report, NULL, "options: the dialect is not a horae_cron_dialect");
    return true;
}

/* `source` and `name` say which zone was wanted. */
static horae_status explain_zone(const hr_report *report, const char *where, const char *source,
                                 hr_text name, hr_zone_result result)
{
    if (result == HR_ZONE_OK)
        return HORAE_OK;
    hr_refuse(report, where, "%s \"%s\" %s", source, HR_ECHO(name),
              hr_advise_on_zone(name, result).string);
    return result == HR_ZONE_NO_RESOURCES ? HORAE_NO_MEMORY : HORAE_INVALID;
}

/* The `zone` option without the blanks, and the pair of quotes, that a crontab allows around it. */
static hr_text bare_name(const char *option)
{
    hr_text rest = hr_text_of(option);
    const hr_text word = hr_text_take_word(&rest);
    if (!hr_text_is_empty(hr_text_take_word(&rest)))
        return hr_text_of(option);
    const int first = hr_text_peek(word);
    const bool quoted =
        (first == '"' || first == '\'') && hr_text_length(word) > 2 && word.end[-1] == first;
    return quoted ? (hr_text){word.at + 1, word.end - 1} : word;
}

/* Loads the cron's zone, and gives the name that the zone goes by. */
static horae_status load_zone(const hr_report *report, hr_text prefix, const char *option,
                              hr_text *name, hr_found_zone *found)
{
    if (prefix.at || option) {
        *name = prefix.at ? prefix : bare_name(option);
        return explain_zone(report, prefix.at, "time zone", *name,
                            hr_zone_load_named(*name, found));
    }
    const char *tz = getenv("TZ");
    *name = hr_text_of(tz ? tz : HR_LOCALTIME);
    (void)hr_text_take(name, ":");
    return explain_zone(report, NULL,
                        tz ? "the TZ variable's time zone" : "the machine's time zone", *name,
                        hr_zone_load_machine(tz, HR_LOCALTIME, found));
}

static horae_status create(const hr_report *report, const hr_expression *parsed,
                           const char *zone_option, horae_cron **cron)
{
    const uint64_t ticket = hr_reading_ticket();
    hr_text name;
    hr_found_zone found;
    const horae_status status = load_zone(report, parsed->zone, zone_option, &name, &found);
    if (status != HORAE_OK)
        return status;

    int64_t fire;
    if (!hr_next_fire(&parsed->pattern, &found.zone, -HR_OFFSET_BOUND, &fire)) {
        hr_zone_free(&found.zone);
        hr_refuse(report, parsed->fields,
                  "hour field: never fires, as the zone's clocks skip every time that matches; "
                  "choose another hour");
        return HORAE_INVALID;
    }
    horae_cron *made = malloc(sizeof *made);
    if (!made)
        hr_zone_free(&found.zone);
    if (!made || !hr_zone_source_join(&found, ticket, &made->source, &made->rules)) {
        free(made);
        hr_refuse(report, NULL, "out of memory");
        return HORAE_NO_MEMORY;
    }
    atomic_init(&made->references, 1);
    made->pattern = parsed->pattern;
    made->hash = hr_schedule_hash(&parsed->pattern, name);
    *cron = made;
    return HORAE_OK;
}

horae_status horae_cron_parse(const char *expression, const horae_cron_options *options,
                              horae_cron **cron, horae_cron_error *error)
{
    static const horae_cron_options defaults;
    horae_cron_error unwanted;
    const hr_report report = {expression, error ? error : &unwanted};

    *report.error = (horae_cron_error){0};
    if (cron)
        *cron = NULL;
    if (!cron || !expression) {
        hr_refuse(&report, NULL, "the %s argument is NULL", cron ? "expression" : "cron");
        return HORAE_INVALID;
    }
    if (!options)
        options = &defaults;

    hr_expression parsed;
    if (!check_options(&report, options))
        return HORAE_INVALID;
    if (!hr_expression_parse(&report, options->dialect, &parsed)) {
        hr_advise(&report, options->dialect, &parsed);
        return HORAE_INVALID;
    }
    return create(&report, &parsed, options->zone, cron);
}

bool hr_cron_lacks_zone(const char *expression, const char *zone)
{
    horae_cron_error unwanted;
    const hr_report report = {expression, &unwanted};
    hr_expression parsed;
    hr_text name;
    hr_found_zone found;
    if (!hr_expression_parse(&report, (horae_cron_dialect)0, &parsed))
        return false;
    if (load_zone(&report, parsed.zone, zone, &name, &found) != HORAE_OK)
        return true;
    hr_zone_free(&found.zone);
    return false;
}
