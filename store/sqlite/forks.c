#include "store/sqlite/forks.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* There is no lock, which a fork could leave held. So marks are reused, and never freed. Only its
 * owner touches a mark's file, until a child reads its own copy. */
struct hr_sqlite_mark {
    hr_sqlite_mark *next;
    _Atomic pid_t owner; /* 0 if it is free */
    dev_t device;
    ino_t inode;
};

static _Atomic(hr_sqlite_mark *) marks;

static hr_sqlite_mark *take_mark(void)
{
    for (hr_sqlite_mark *each = marks; each; each = each->next)
        if (atomic_compare_exchange_strong(&each->owner, &(pid_t){0}, getpid()))
            return each;
    hr_sqlite_mark *const mark = calloc(1, sizeof *mark);
    if (!mark)
        return NULL;
    mark->owner = getpid();
    while (!atomic_compare_exchange_weak(&marks, &mark->next, mark)) {
    }
    return mark;
}

hr_sqlite_mark *hr_sqlite_mark_open(const struct stat *file)
{
    hr_sqlite_mark *const mark = take_mark();
    if (mark) {
        mark->device = file->st_dev;
        mark->inode = file->st_ino;
    }
    return mark;
}

void hr_sqlite_mark_closed(hr_sqlite_mark *mark)
{
    if (!mark)
        return;
    mark->inode = 0;
    mark->owner = 0;
}

bool hr_sqlite_is_inherited(const struct stat *file)
{
    for (const hr_sqlite_mark *each = marks; each; each = each->next) {
        const pid_t owner = each->owner;
        if (owner != 0 && owner != getpid() && each->device == file->st_dev &&
            each->inode == file->st_ino)
            return true;
    }
    return false;
}
