#include "store/sqlite/file.h"

#include <errno.h>
#include <fcntl.h>
#include <horae/clock.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

static bool is_same(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* Such a database has a name, which may well be that of a real file. */
static bool is_in_memory(sqlite3 *db)
{
    sqlite3_vfs *vfs = NULL;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_VFS_POINTER, (void *)&vfs);
    return vfs && strcmp(vfs->zName, "memdb") == 0;
}

const char *hr_sqlite_identify(hr_sqlite_file *self, sqlite3 *db)
{
    self->name = sqlite3_db_filename(db, "main");
    if (!self->name || is_in_memory(db) || stat(self->name, &self->identity) != 0 ||
        !S_ISREG(self->identity.st_mode))
        return "a database that is not a file would not keep its jobs";
    if (self->identity.st_size == 1) /* SQLite would take it for empty, and write over it */
        return sqlite3_errstr(SQLITE_NOTADB);
    if (hr_sqlite_is_inherited(&self->identity))
        return "a store had it open when this process was forked, so SQLite could lose what is "
               "written here: close that store before the fork, or exec after it";
    self->log_name = sqlite3_filename_wal(self->name);
    self->mark = hr_sqlite_mark_open(&self->identity);
    return self->mark ? NULL : "out of memory";
}

void hr_sqlite_note_log(hr_sqlite_file *self)
{
    struct stat log;
    if (self->log_inode == 0 && stat(self->log_name, &log) == 0)
        self->log_inode = (uint64_t)log.st_ino;
}

/* On Linux, to ask for a file's times makes its next write change them, and the next sync slower.
 */
static bool look_up(const char *name, uint64_t *inode, int64_t *size)
{
#ifdef STATX_INO
    struct statx brief;
    if (statx(AT_FDCWD, name, 0, STATX_INO | STATX_SIZE, &brief) == 0) {
        *inode = brief.stx_ino;
        *size = (int64_t)brief.stx_size;
        return true;
    }
#endif
    struct stat whole;
    if (stat(name, &whole) != 0)
        return false;
    *inode = (uint64_t)whole.st_ino;
    *size = whole.st_size;
    return true;
}

/* Adds the size of the file at `name` to `*size`, unless it is no longer the one with that inode.
 * SQLite does not notice that, and goes on writing what nobody will read. */
static bool is_there(const char *name, uint64_t inode, int64_t *size)
{
    uint64_t found;
    int64_t bytes;
    if (!look_up(name, &found, &bytes))
        return errno != ENOENT;
    *size += bytes;
    return found == inode;
}

static bool log_is_there(const hr_sqlite_file *self, int64_t *size)
{
    const uint64_t inode = self->log_inode;
    return inode == 0 || is_there(self->log_name, inode, size);
}

bool hr_sqlite_log_is_gone(const hr_sqlite_file *self)
{
    return !log_is_there(self, &(int64_t){0});
}

/* When a process closes any descriptor of a file, it loses all its locks on that file. The next
 * program to close the database then takes itself for the last, and deletes the log. */
const char *hr_sqlite_check_file(const hr_sqlite_file *self, int64_t *size)
{
    int64_t total = 0;
    if (!is_there(self->name, (uint64_t)self->identity.st_ino, &total))
        return "the file has been moved or deleted since it was opened";
    if (!log_is_there(self, &total))
        return "its write-ahead log has been deleted, as happens after this process opens the file "
               "other than through SQLite: close all its connections, and open it again";
    if (size)
        *size = total;
    return NULL;
}

/* SQLite believes that it still has its shared lock, and asks the system for that again only when
 * it comes down from a higher one. With a log, it has no other use for the reserved lock. */
bool hr_sqlite_hold_log(const hr_sqlite_file *self, sqlite3 *db)
{
    sqlite3_file *file = NULL;
    if (self->log_inode != 0)
        sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    if (!file || file->pMethods->xLock(file, SQLITE_LOCK_RESERVED) != SQLITE_OK)
        return true;
    int64_t deadline = horae_clock_now(NULL).ns + horae_seconds(1).ns;
    for (int tries = 0; file->pMethods->xUnlock(file, SQLITE_LOCK_SHARED) != SQLITE_OK; tries++)
        if (!hr_sqlite_wait_for_lock(&deadline, tries))
            return false;
    return true;
}

/* Returns the last part of a full name, and finds its folder. NULL on failure. */
static const char *split(const char *name, struct stat *folder)
{
    char start[PATH_MAX];
    const char *const slash = strrchr(name, '/');
    if (!slash)
        return NULL;
    (void)snprintf(start, sizeof start, "%.*s/", (int)(slash - name), name);
    return stat(start, folder) == 0 ? slash + 1 : NULL;
}

/* SQLite follows symbolic links, and then names the log after the file. */
static bool have_one_log(const char *one, const char *other)
{
    struct stat folders[2];
    one = split(one, &folders[0]);
    other = split(other, &folders[1]);
    return one && other && strcmp(one, other) == 0 && is_same(&folders[0], &folders[1]);
}

const char *hr_sqlite_check_shared(const hr_sqlite_file *self, sqlite3 *db)
{
    const char *const name = is_in_memory(db) ? NULL : sqlite3_db_filename(db, "main");
    struct stat file;
    int moved = 0;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (moved && !hr_sqlite_check_file(self, NULL)) /* else the store's file has moved too */
        return "the connection's file has been replaced or moved since it was opened";
    if (name && strcmp(name, self->name) == 0)
        return NULL;
    if (!name || stat(name, &file) != 0 || !is_same(&file, &self->identity))
        return "the connection is to another file than the store's";
    return have_one_log(name, self->name)
               ? NULL
               : "the connection is through a hard link, and so has another log than the store's";
}

/* SQLite's own waits grow to a tenth of a second, and would lose every race with a busy process. */
int hr_sqlite_wait_for_lock(void *deadline, int tries)
{
    const long pause = tries < 20 ? 50000L * (tries + 1) : 1000000L;
    if (horae_clock_now(NULL).ns >= *(const int64_t *)deadline)
        return 0;
    nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    return 1;
}

/* A shared cache, which the application may have turned on, has locks that cannot be waited for. */
bool hr_sqlite_open_file(const char *path, bool may_create, int64_t *deadline, sqlite3 **db)
{
    const int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_PRIVATECACHE |
                      (may_create ? SQLITE_OPEN_CREATE : 0);
    return sqlite3_open_v2(path, db, flags, NULL) == SQLITE_OK &&
           sqlite3_busy_handler(*db, hr_sqlite_wait_for_lock, deadline) == SQLITE_OK;
}
