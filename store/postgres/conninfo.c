#include "store/postgres/conninfo.h"

#include <libpq-fe.h>
#include <stdbool.h>
#include <string.h>

static bool is_named(const PQconninfoOption *option, const char *keyword)
{
    return option->val && strcmp(option->keyword, keyword) == 0;
}

/* In a URI, an unescaped @ or / in the password makes libpq read the rest of it as another part. */
static bool is_misread_in_uri(const PQconninfoOption *option)
{
    const char *const value = option->val;
    if (is_named(option, "port"))
        return value[strspn(value, "0123456789,")] != '\0';
    if (is_named(option, "host"))
        return *value && strchr(value + 1, '@');
    return (is_named(option, "dbname") && strchr(value, '@')) ||
           (is_named(option, "user") && strchr(value, ':'));
}

/* Whether a password has ended up in another option's value. That happens with "user=
 * password=...", or when a URI is given as a database's name. */
static bool has_swallowed_a_password(const PQconninfoOption *option)
{
    const char *const value = option->val;
    if (!value || *option->dispchar == '*') /* that marks a secret, which libpq does not show */
        return false;
    return strcasestr(value, "password=") || strcasestr(value, "pwd=") ||
           (strstr(value, "://") && strchr(value, '@'));
}

/* libpq's messages and the server's quote the other parts, so none of them may hold the password.
 */
const char *hr_pg_check_conninfo(const char *conninfo)
{
    if (!conninfo)
        return "the connection string is NULL";
    PQconninfoOption *const options = PQconninfoParse(conninfo, NULL);
    const bool is_uri = strncmp(conninfo, "postgres", 8) == 0;
    bool misread = !options;
    for (const PQconninfoOption *each = options; !misread && each->keyword; each++)
        misread = has_swallowed_a_password(each) || (is_uri && is_misread_in_uri(each));
    PQconninfoFree(options);
    return misread ? "the connection string is malformed: write host=... dbname=..., with quotes "
                     "around a value that is empty or has spaces, or "
                     "postgresql://user:password@host/database, with any @ / or % in the password "
                     "as %40 %2F or %25"
                   : NULL;
}
