/* Showing the pause and the limits of a kind or a group. */
#ifndef HORAE_CLI_RULES_H
#define HORAE_CLI_RULES_H

#include <horae/store.h>

#include "cli/table.h"

/* Returns the rule for `kind` or `group` from among `rules`, or an empty rule if there is none.
 * Either way, the result's names are the `kind` and `group` that were passed. */
horae_stored_rule rule_among(const horae_stored_rule rules[], size_t count, const char *kind,
                             const char *group);

/* json_rule writes a rule into the open JSON object, and add_rule adds it to a table as one cell.
 * Neither writes the name of its kind or group. */
void json_rule(const horae_stored_rule *rule);
void add_rule(table *output, const horae_stored_rule *rule);

#endif
