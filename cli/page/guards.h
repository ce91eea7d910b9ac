/* Who may ask, and who may make a change.
 *
 * A program sends a token as "Authorization: Bearer". A browser brings the link's token once, and
 * trades it for a cookie. Browsers send a host's cookies to all of its ports, so any other server
 * on loopback could collect that. The cookie is therefore for one folder with a random name, in
 * which the screens are. The name is of no use without the cookie, nor the cookie without it.
 *
 * A change by a browser must also come from the page's own origin, with the secret of its forms. */
#ifndef HORAE_CLI_PAGE_GUARDS_H
#define HORAE_CLI_PAGE_GUARDS_H

#include <stdbool.h>
#include <stddef.h>

#define COOKIE_NAME "horae"

enum { SHORTEST_TOKEN = 16, LONGEST_TOKEN = 256 };

typedef struct {
    char text[LONGEST_TOKEN + 1];
} secret;

/* Constant once the server has started. */
typedef struct {
    secret link_token, file_token, folder, cookie, form;
    const char *host; /* one more name to answer to; may be NULL */
    bool beyond_loopback;
    bool read_only;
} guards;

/* Makes the random secrets, and reads `token_file` unless it is NULL. Exits on a fault. */
void make_secrets(guards *self, const char *token_file);

/* In all of these, what the request gave may be NULL. */

/* The time that it takes does not tell how much was right. An empty secret matches nothing. */
bool is_secret(const secret *right, const char *given);

bool is_token(const guards *self, const char *given);
bool is_bearer_of_token(const guards *self, const char *authorization);

/* Another site can point a name of its own at this address, and so seem to be the page's origin. */
bool is_own_host(const guards *self, const char *host);

/* For the headers Host, Origin and Sec-Fetch-Site. Programs send neither of the last two. */
bool is_own_origin(const char *host, const char *origin, const char *site);

/* What follows the random folder in `path`, from its slash on; or NULL if it is not in there. */
const char *path_in_folder(const guards *self, const char *path);

#endif
