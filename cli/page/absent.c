/* Takes the place of this folder's other files in a build without libmicrohttpd. */
#include "cli/commands.h"

exit_status run_serve(const command_line *line)
{
    (void)line;
    return complain(FAILED, "this copy was built without the page, which needs libmicrohttpd");
}
