/* Decides who may see the page, and who may make a change.
 *
 * A program sends a token as "Authorization: Bearer". A browser sends the token in the printed link
 * once, and gets a cookie in return. Browsers send a host's cookies to all of its ports, so any
 * other server on loopback could collect that cookie. To prevent this, the screens are served under
 * a folder with a random name, and the cookie is limited to that folder. A browser needs both the
 * name and the cookie.
 *
 * A change from a browser must also come from the page's own origin, and carry the secret that the
 * page puts in its forms. */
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

/* In the functions below, any value that comes from a header or a parameter may be NULL. */

/* Compares in constant time, so that the timing does not reveal how much of a guess was right. An
 * empty secret matches nothing. */
bool is_secret(const secret *right, const char *given);

bool is_token(const guards *self, const char *given);
bool is_bearer_of_token(const guards *self, const char *authorization);

/* Whether the Host header names this server. Without this check, another site could point its own
 * DNS name at this address, and the browser would take that site for the page's origin. */
bool is_own_host(const guards *self, const char *host);

/* Whether a request came from the page itself, judging by its headers Host, Origin and
 * Sec-Fetch-Site. A request with neither of the last two passes, since programs do not send
 * them. */
bool is_own_origin(const char *host, const char *origin, const char *site);

/* Returns the part of `path` after the random folder, starting with a slash. Returns NULL if `path`
 * is not in that folder. */
const char *path_in_folder(const guards *self, const char *path);

#endif
