/* A file is a header and a block of data with 32-bit times. From version 2 on, those are followed
 * by a header and a block with 64-bit times, which supersede them, and by a rule between newlines.
 */
#include "cron/tzif.h"

#include <stdlib.h>

enum { HEADER_SIZE = 44, COUNTS_AT = 20, TYPE_SIZE = 6, MAX_TYPES = 256 };

typedef struct {
    const uint8_t *at;
    size_t left;
} input;

/* A header, and the arrays of the block that it describes. */
typedef struct {
    uint8_t version;
    size_t time_size;
    uint32_t ut_count, standard_count, leap_count, time_count, type_count, name_size;
    const uint8_t *times, *time_types, *types, *names, *standard_flags, *ut_flags;
} block;

static uint32_t unsigned_at(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3];
}

static int64_t time_at(const block *b, size_t index)
{
    const uint8_t *at = b->times + index * b->time_size;
    if (b->time_size == 4)
        return (int32_t)unsigned_at(at);
    return (int64_t)((uint64_t)unsigned_at(at) << 32 | unsigned_at(at + 4));
}

static int32_t offset_of_type(const block *b, size_t type)
{
    return (int32_t)unsigned_at(b->types + type * TYPE_SIZE);
}

static bool take(input *in, uint64_t count, uint64_t size, const uint8_t **bytes)
{
    if (count * size > in->left)
        return false;
    *bytes = in->at;
    in->at += count * size;
    in->left -= (size_t)(count * size);
    return true;
}

static bool take_block(input *in, size_t time_size, block *b)
{
    const uint8_t *header, *leaps;
    if (!take(in, 1, HEADER_SIZE, &header) || memcmp(header, "TZif", 4) != 0)
        return false;
    *b = (block){
        .version = header[4],
        .time_size = time_size,
        .ut_count = unsigned_at(header + COUNTS_AT),
        .standard_count = unsigned_at(header + COUNTS_AT + 4),
        .leap_count = unsigned_at(header + COUNTS_AT + 8),
        .time_count = unsigned_at(header + COUNTS_AT + 12),
        .type_count = unsigned_at(header + COUNTS_AT + 16),
        .name_size = unsigned_at(header + COUNTS_AT + 20),
    };
    return take(in, b->time_count, time_size, &b->times) &&
           take(in, b->time_count, 1, &b->time_types) &&
           take(in, b->type_count, TYPE_SIZE, &b->types) && take(in, b->name_size, 1, &b->names) &&
           take(in, b->leap_count, time_size + 4, &leaps) &&
           take(in, b->standard_count, 1, &b->standard_flags) &&
           take(in, b->ut_count, 1, &b->ut_flags);
}

static bool type_is_valid(const block *b, size_t type)
{
    const int32_t offset = offset_of_type(b, type);
    const uint8_t is_daylight = b->types[type * TYPE_SIZE + 4];
    const uint8_t name = b->types[type * TYPE_SIZE + 5];
    const uint8_t is_standard = b->standard_count ? b->standard_flags[type] : 0;
    const uint8_t is_ut = b->ut_count ? b->ut_flags[type] : 0;

    return offset > -HR_OFFSET_BOUND && offset < HR_OFFSET_BOUND && is_daylight <= 1 &&
           name < b->name_size && memchr(b->names + name, '\0', b->name_size - name) &&
           is_standard <= 1 && is_ut <= is_standard;
}

static bool block_is_valid(const block *b)
{
    if (b->type_count == 0 || b->type_count > MAX_TYPES ||
        (b->standard_count != 0 && b->standard_count != b->type_count) ||
        (b->ut_count != 0 && b->ut_count != b->type_count))
        return false;
    for (size_t i = 0; i < b->type_count; i++) {
        if (!type_is_valid(b, i))
            return false;
    }
    for (size_t i = 0; i < b->time_count; i++) {
        if (b->time_types[i] >= b->type_count || (i > 0 && time_at(b, i) <= time_at(b, i - 1)))
            return false;
    }
    return true;
}

/* Takes the block that counts, and the text of the rule, which may be empty. */
static bool take_file(input *in, block *b, hr_text *rule)
{
    *rule = hr_text_of("");
    if (!take_block(in, 4, b))
        return false;
    const uint8_t version = b->version;
    if (version == 0)
        return in->left == 0;
    if (version < '2' || version > '9' || !take_block(in, 8, b) || b->version != version)
        return false;

    if (in->left < 2 || in->at[0] != '\n')
        return false;
    rule->at = (const char *)in->at + 1;
    rule->end = memchr(rule->at, '\n', in->left - 1);
    /* Only a version after 4 may have more data after the rule. */
    return rule->end && (version > '4' || hr_text_length(*rule) == in->left - 2);
}

hr_zone_result hr_tzif_parse(const uint8_t *data, size_t size, hr_zone *zone)
{
    input in = {data, size};
    block b;
    hr_text rule;

    *zone = (hr_zone){0};
    if (!take_file(&in, &b, &rule) || !block_is_valid(&b))
        return HR_ZONE_CORRUPT;
    if (b.leap_count != 0)
        return HR_ZONE_LEAP_SECONDS;
    if (hr_text_is_empty(rule))
        zone->rule.standard = offset_of_type(&b, b.time_count ? b.time_types[b.time_count - 1] : 0);
    else if (!hr_zone_rule_parse(rule, &zone->rule))
        return HR_ZONE_CORRUPT;

    zone->first_offset = offset_of_type(&b, 0);
    if (b.time_count == 0)
        return HR_ZONE_OK;
    zone->transitions = calloc(b.time_count, sizeof *zone->transitions);
    if (!zone->transitions)
        return HR_ZONE_NO_RESOURCES;
    zone->count = b.time_count;
    for (size_t i = 0; i < zone->count; i++)
        zone->transitions[i] = (hr_transition){time_at(&b, i), offset_of_type(&b, b.time_types[i])};
    return HR_ZONE_OK;
}
