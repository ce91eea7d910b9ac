/* The commands. Before it calls one, main.c checks the number of operands and the options against
 * that command's row in its table. Each command parses their values before it opens the
 * database. */
#ifndef HORAE_CLI_COMMANDS_H
#define HORAE_CLI_COMMANDS_H

#include "cli/arguments.h"
#include "cli/messages.h"

/* summaries.c */
exit_status run_counts(const command_line *line);
exit_status run_errors(const command_line *line);
exit_status run_replicas(const command_line *line);
exit_status run_metrics(const command_line *line);

/* list.c */
exit_status run_list(const command_line *line);
exit_status run_history(const command_line *line);

/* show.c */
exit_status run_show(const command_line *line);

/* schedules.c */
exit_status run_schedules(const command_line *line);

/* rules.c */
exit_status run_rules(const command_line *line);
exit_status run_pause(const command_line *line);
exit_status run_resume(const command_line *line);
exit_status run_limit(const command_line *line);

/* put.c */
exit_status run_put(const command_line *line);

/* change.c */
exit_status run_init(const command_line *line);
exit_status run_cancel(const command_line *line);
exit_status run_retry(const command_line *line);
exit_status run_remove(const command_line *line);

/* page/serve.c, or page/absent.c in a build without the page */
exit_status run_serve(const command_line *line);

#endif
