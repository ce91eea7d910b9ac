/* The files beside a test's database. */
#ifndef HORAE_TESTS_STORE_SQLITE_FILES_H
#define HORAE_TESTS_STORE_SQLITE_FILES_H

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "tests/store/rig.h"

/* The database's path with `ending` after it. Valid until the next call. */
static inline const char *beside(const char *ending)
{
    static char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s%s", database_name(), ending);
    return path;
}

/* -1 if there is no such file. */
static inline off_t size_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_size : -1;
}

#endif
