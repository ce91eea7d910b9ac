/* Showing the pause and the limits of a kind or a group. */
#ifndef HORAE_CLI_RULES_H
#define HORAE_CLI_RULES_H

#include <horae/store.h>

#include "cli/table.h"

/* The rule of a kind or of a group, which is empty if it is not there. It has the names given. */
horae_stored_rule rule_among(const horae_stored_rule rules[], size_t count, const char *kind,
                             const char *group);

/* As members of an object, and as one cell. Neither has the rule's name. */
void json_rule(const horae_stored_rule *rule);
void add_rule(table *output, const horae_stored_rule *rule);

#endif
