/* /proc/self/cgroup gives the process's path in each hierarchy, and /proc/self/mountinfo says
 * which part of a hierarchy is mounted where. Both are relative to the cgroup namespace, if there
 * is one, so containers need no case of their own. */
#include "base/linux/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/cold.h"

typedef struct {
    const char *prefix;
    const char *path; /* of the process's cgroup */
    bool unified;     /* version 2 */
} membership;

static unsigned fewer(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static FILE *open_in(const char *directory, const char *name)
{
    char path[PATH_MAX];
    const int length = snprintf(path, sizeof path, "%s/%s", directory, name);
    return length > 0 && length < PATH_MAX ? fopen(path, "re") : NULL;
}

/* Reads the numbers that a file starts with. One that is missing, or is "max", reads as 0. */
static void read_numbers(const char *directory, const char *name, long long *numbers, size_t count)
{
    char text[64] = "";
    FILE *const file = open_in(directory, name);
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        (void)fclose(file);
    }
    char *rest = text;
    for (size_t i = 0; i < count; i++)
        numbers[i] = strtoll(rest, &rest, 10);
}

static unsigned quota_in(const char *directory, bool unified)
{
    long long numbers[2];
    if (unified) {
        read_numbers(directory, "cpu.max", numbers, 2);
    } else {
        read_numbers(directory, "cpu.cfs_quota_us", &numbers[0], 1); /* -1 for none */
        read_numbers(directory, "cpu.cfs_period_us", &numbers[1], 1);
    }
    const long long quota = numbers[0];
    const long long period = numbers[1];
    if (quota <= 0 || period <= 0)
        return UINT_MAX;
    const long long cpus = (quota - 1) / period + 1;
    return cpus < UINT_MAX ? (unsigned)cpus : UINT_MAX;
}

/* Whether `word` is one of the parts that `separator` divides `list` into. */
static bool has_part(const char *list, char separator, const char *word)
{
    const size_t length = strlen(word);
    for (const char *end;; list = end + 1) {
        end = strchrnul(list, separator);
        if ((size_t)(end - list) == length && memcmp(list, word, length) == 0)
            return true;
        if (*end == '\0')
            return false;
    }
}

/* What follows `root` in `path`: empty, or starting with a slash. NULL if it is not within `root`,
 * as when the process has been moved out of its namespace's cgroup and its path starts "/..". */
static const char *below(const char *root, const char *path)
{
    const size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    if (strncmp(root, path, length) != 0)
        return NULL;
    const char *const rest = path + length;
    return (*rest == '\0' || *rest == '/') && !has_part(rest, '/', "..") ? rest : NULL;
}

static unsigned quota_up_to(const char *mount_point, const char *rest, const membership *group)
{
    char directory[PATH_MAX];
    const int length =
        snprintf(directory, sizeof directory, "%s%s%s", group->prefix, mount_point, rest);
    if (length < 0 || length >= PATH_MAX)
        return UINT_MAX;
    char *const top = directory + ((size_t)length - strlen(rest));
    unsigned cpus = quota_in(directory, group->unified);
    for (char *slash; (slash = strrchr(top, '/'));) {
        *slash = '\0';
        cpus = fewer(cpus, quota_in(directory, group->unified));
    }
    return cpus;
}

/* In mountinfo's paths, white space and backslashes are a backslash and three octal digits. */
static char *unescape(char *path)
{
    char *to = path;
    for (const char *from = path; *from != '\0'; to++) {
        if (from[0] == '\\' && strspn(from + 1, "01234567") >= 3) {
            *to = (char)((from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0'));
            from += 4;
        } else {
            *to = *from++;
        }
    }
    *to = '\0';
    return path;
}

/* Cuts `*line` at spaces, and returns the field after `skipped` others; NULL if it has too few. */
static char *field(char **line, int skipped)
{
    while (skipped-- > 0)
        strsep(line, " ");
    return strsep(line, " ");
}

/* id parent device root mount-point options [tag...] - type source superblock-options */
HR_COLD static unsigned quota_of_mount(char *line, const membership *group)
{
    char *const root = field(&line, 3);
    char *const mount_point = field(&line, 0);
    line = line ? strstr(line, " - ") : NULL;
    const char *const type = field(&line, 2);
    const char *const options = field(&line, 1);
    if (!options || strcmp(type, group->unified ? "cgroup2" : "cgroup") != 0 ||
        (!group->unified && !has_part(options, ',', "cpu")))
        return UINT_MAX;
    const char *const rest = below(unescape(root), group->path);
    return rest ? quota_up_to(unescape(mount_point), rest, group) : UINT_MAX;
}

static unsigned tightest_line(const char *name, unsigned (*quota_of)(char *, const membership *),
                              const membership *group)
{
    FILE *const file = open_in(group->prefix, name);
    if (!file)
        return UINT_MAX;
    unsigned cpus = UINT_MAX;
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, file) > 0;) {
        line[strcspn(line, "\n")] = '\0';
        cpus = fewer(cpus, quota_of(line, group));
    }
    free(line);
    (void)fclose(file);
    return cpus;
}

/* id:controllers:path, where version 2 has no controllers. */
HR_COLD static unsigned quota_of_hierarchy(char *line, const membership *process)
{
    strsep(&line, ":");
    const char *const controllers = strsep(&line, ":");
    if (!line)
        return UINT_MAX;
    const membership group = {process->prefix, line, *controllers == '\0'};
    if (!group.unified && !has_part(controllers, ',', "cpu"))
        return UINT_MAX;
    return tightest_line("proc/self/mountinfo", quota_of_mount, &group);
}

HR_COLD unsigned hr_cgroup_cpus(const char *prefix)
{
    return tightest_line("proc/self/cgroup", quota_of_hierarchy, &(membership){.prefix = prefix});
}
