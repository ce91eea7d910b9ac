#include "store/postgres/hosts.h"

#include <horae/clock.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { LONGEST_ITEM = 1024 };

typedef char host[HR_PG_LISTS][LONGEST_ITEM];

/* Returns "" if the option has no value. */
static const char *value_of(const PQconninfoOption *options, const char *keyword)
{
    for (const PQconninfoOption *each = options; each && each->keyword; each++)
        if (each->val && strcmp(each->keyword, keyword) == 0)
            return each->val;
    return "";
}

int64_t hr_pg_connect_timeout(PGconn *db)
{
    enum { USUAL_SECONDS = 3, DAY = 86400 };
    PQconninfoOption *const options = PQconninfo(db);
    const long seconds = strtol(value_of(options, "connect_timeout"), NULL, 10);
    PQconninfoFree(options);
    return horae_seconds(seconds <= 0 ? USUAL_SECONDS : seconds < DAY ? seconds : DAY).ns;
}

bool hr_pg_takes_any_server(PGconn *db)
{
    PQconninfoOption *const options = PQconninfo(db);
    const char *const wanted = value_of(options, "target_session_attrs");
    const bool any = !*wanted || strcmp(wanted, "any") == 0;
    PQconninfoFree(options);
    return any;
}

/* ---- listing ---- */

/* Copies a list's first item, and moves on. The last stays, since one port serves every host.
 * Returns whether another follows. */
static bool take_item(const char **list, char item[LONGEST_ITEM])
{
    const size_t length = strcspn(*list, ",");
    (void)snprintf(item, LONGEST_ITEM, "%.*s", (int)length, *list);
    const bool more = (*list)[length] == ',';
    *list += more ? length + 1 : 0;
    return more;
}

static bool add(hr_pg_hosts *self, host each)
{
    for (int i = 0; i < HR_PG_LISTS; i++) {
        const size_t length = self->lists[i] ? strlen(self->lists[i]) : 0;
        char *const grown = realloc(self->lists[i], length + strlen(each[i]) + 2);
        if (!grown)
            return false;
        self->lists[i] = grown;
        (void)sprintf(grown + length, "%s%s", self->count > 0 ? "," : "", each[i]);
    }
    self->count++;
    return true;
}

/* A socket's folder, or a name that is not found, stays as it is. */
static bool add_addresses(hr_pg_hosts *self, host each)
{
    const char *const name = each[HR_PG_NAMES];
    char *const address = each[HR_PG_ADDRESSES];
    struct addrinfo *found;
    if (*address || !*name || strchr("/@", *name) ||
        getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0)
        return add(self, each);
    bool well = true;
    for (const struct addrinfo *one = found; one && well; one = one->ai_next)
        well = getnameinfo(one->ai_addr, one->ai_addrlen, address, LONGEST_ITEM, NULL, 0,
                           NI_NUMERICHOST) == 0 &&
               add(self, each);
    freeaddrinfo(found);
    return well;
}

bool hr_pg_list_addresses(hr_pg_hosts *self, PGconn *db)
{
    PQconninfoOption *const options = PQconninfo(db);
    const char *lists[] = {value_of(options, "host"), value_of(options, "hostaddr"),
                           value_of(options, "port")};
    bool well = options != NULL;
    for (bool more = true; more && well;) {
        host each;
        more = false;
        for (int i = 0; i < HR_PG_LISTS; i++)
            more |= take_item(&lists[i], each[i]);
        well = add_addresses(self, each);
    }
    PQconninfoFree(options);
    return well;
}

void hr_pg_hosts_free(hr_pg_hosts *self)
{
    for (int i = 0; i < HR_PG_LISTS; i++)
        free(self->lists[i]);
}

/* ---- rotating ---- */

static void reverse(char *text, size_t length)
{
    for (size_t i = 0; i < length / 2; i++) {
        const char kept = text[i];
        text[i] = text[length - 1 - i];
        text[length - 1 - i] = kept;
    }
}

/* Makes "a,b,c" into "b,c,a". */
static void rotate(char *list)
{
    const char *const comma = strchr(list, ',');
    if (!comma)
        return;
    const size_t first = (size_t)(comma - list);
    const size_t rest = strlen(comma + 1);
    reverse(list, first + 1 + rest);
    reverse(list, rest);
    reverse(list + rest + 1, first);
}

/* An empty item stands for a default, which libpq may have filled in. */
static bool starts_with_item(const char *list, const char *item)
{
    const size_t length = strcspn(list, ",");
    return length == 0 || (item && strlen(item) == length && strncmp(list, item, length) == 0);
}

void hr_pg_put_last(hr_pg_hosts *self, PGconn *db)
{
    const char *const awaited[] = {PQhost(db), PQhostaddr(db), PQport(db)};
    bool found = false;
    /* If the address is not in the lists, the one extra rotation still puts another address
     * first. */
    for (size_t rotations = 0; rotations <= self->count && !found; rotations++) {
        found = true;
        for (int i = 0; i < HR_PG_LISTS; i++) {
            found &= starts_with_item(self->lists[i], awaited[i]);
            rotate(self->lists[i]);
        }
    }
}
