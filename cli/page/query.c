#include "cli/page/query.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/format.h"

enum { LONGEST_WORD = 20 };

static const struct {
    const char *name;
    size_t offset;
    size_t longest; /* 0 for a number */
    const char *fault;
} fields[] = {
    {"kind", offsetof(query, kind), HORAE_STORE_MAX_KIND, "No job can have that kind."},
    {"key", offsetof(query, key), HORAE_STORE_MAX_KEY, "No job can have that key."},
    {"order", offsetof(query, order), HORAE_STORE_MAX_ORDER, "No job can have that order."},
    {"group", offsetof(query, group), HORAE_STORE_MAX_GROUP, "No job can have that group."},
    {"state", offsetof(query, state), LONGEST_WORD, "A state is waiting, running or dead."},
    {"was", offsetof(query, was), LONGEST_WORD, "A state is waiting, running or dead."},
    {"error", offsetof(query, error), LONGEST_WORD, "An error is a whole number, such as 503."},
    {"span", offsetof(query, span), LONGEST_WORD, "A span is hour or day."},
    {"from", offsetof(query, from), LONGEST_WORD, "There is no such screen to go back to."},
    {"did", offsetof(query, did), LONGEST_WORD, "There is no such change."},
    {"count", offsetof(query, count), 0, "A count is a whole number."},
    {"id", offsetof(query, id), 0, "An id is a whole number above 0."},
    {"after", offsetof(query, after), 0, "A page starts after an id, which is a whole number."},
};

static unsigned states_of(const char *name)
{
    for (horae_stored_state state = 0; name && state <= HORAE_STORED_DEAD; state++)
        if (strcmp(name, format_state(state)) == 0)
            return 1U << state;
    return 0;
}

static bool read_number(const char *text, long long least, long long most, long long *number)
{
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return !errno && end != text && !*end && *number >= least && *number <= most;
}

static bool is_allowed(const char *name, const char *value)
{
    long long number;
    if (strcmp(name, "state") == 0 || strcmp(name, "was") == 0)
        return states_of(value) != 0;
    if (strcmp(name, "error") == 0)
        return read_number(value, INT_MIN, INT_MAX, &number);
    if (strcmp(name, "span") == 0)
        return strcmp(value, "hour") == 0 || strcmp(value, "day") == 0;
    return true;
}

const char *query_take(query *self, const char *name, const char *value, size_t size,
                       bool is_change)
{
    for (size_t i = 0; size > 0 && i < sizeof fields / sizeof *fields; i++) {
        if (strcmp(name, fields[i].name) != 0)
            continue;
        void *const field = (char *)self + fields[i].offset;
        long long number;
        if (strlen(value) != size)
            return fields[i].fault;
        /* An id of 0 would select every job. */
        if (!fields[i].longest && read_number(value, field == &self->id, LLONG_MAX, &number))
            *(uint64_t *)field = (uint64_t)number;
        else if (size <= fields[i].longest && is_allowed(name, value))
            *(const char **)field = value;
        else
            return fields[i].fault;
        return NULL;
    }
    return is_change ? "A parameter is empty, or is not one that the page knows." : NULL;
}

horae_store_filter query_filter(const query *self)
{
    return (horae_store_filter){.kind = self->kind,
                                .key = self->key,
                                .order = self->order,
                                .group = self->group,
                                .states = states_of(self->state),
                                .error = self->error ? (int)strtol(self->error, NULL, 10) : 0,
                                .exact_error = self->error != NULL,
                                .without_payloads = true};
}

/* Percent-encodes `value` at `end`, and returns the new end. A row inserted with plain SQL may have
 * a longer name than the store allows. Such a name is cut one byte past the limit, so that the link
 * is refused. Cut at the limit, it could select other jobs. */
static char *encode(char *end, const char *value, size_t longest)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
    for (size_t i = 0; value[i] && i <= longest; i++)
        end += sprintf(end, strchr(plain, value[i]) ? "%c" : "%%%02X", (unsigned char)value[i]);
    return end;
}

address address_of(const char *screen, const query *parameters)
{
    address made;
    char *end = made.text + snprintf(made.text, LONGEST_WORD, "%s", *screen ? screen : "./");
    char separator = '?';
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        const void *const field = (const char *)parameters + fields[i].offset;
        const char *const text = fields[i].longest ? *(const char *const *)field : NULL;
        const uint64_t number = fields[i].longest ? 0 : *(const uint64_t *)field;
        if (!text && !number)
            continue;
        end += sprintf(end, "%c%s=", separator, fields[i].name);
        end = text ? encode(end, text, fields[i].longest)
                   : encode(end, format_number(number).text, LONGEST_WORD);
        separator = '&';
    }
    return made;
}
