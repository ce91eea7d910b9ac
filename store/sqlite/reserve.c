#include "store/sqlite/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum {
    STEP = 256 << 10, /* it grows by these, and has at least one: enough for a few small commits */
    AMPLE_ROOM = 64 << 20, /* more than a batch adds to the log */
};

static bool name_reserve(const hr_sqlite_file *file, char name[PATH_MAX])
{
    return snprintf(name, PATH_MAX, "%s-reserve", file->name) < PATH_MAX;
}

static int64_t clamp(int64_t value, int64_t most)
{
    return value < 0 ? 0 : value < most ? value : most;
}

/* The room that is needed for a checkpoint that adds `added` bytes, and for one claim. A claim
 * rewrites its row. The log may then get the payload twice, as the new pages and as the old ones
 * wiped, and the database once. */
static int64_t room_for(int64_t added, hr_sqlite_growth growth)
{
    return ((added + 3 * growth.largest_payload) / STEP + 2) * STEP;
}

/* Pages that are `unused` in the database save it from growing. */
static int64_t needed(int64_t size, int64_t unused, hr_sqlite_growth growth)
{
    return room_for(clamp(clamp(size, HR_SQLITE_FULL_LOG) - unused, HR_SQLITE_FULL_LOG), growth);
}

/* Returns 0, or an errno. */
static int allocate(int fd, int64_t from, int64_t to)
{
#ifndef __APPLE__
    const int error = posix_fallocate(fd, (off_t)from, (off_t)(to - from));
    if (error != EINVAL && error != EOPNOTSUPP && error != EINTR)
        return error;
#endif
    static const char zeros[4096];
    for (int64_t at = from; at < to; at += (int64_t)sizeof zeros)
        if (pwrite(fd, zeros, sizeof zeros, (off_t)at) < 0)
            return errno;
    return 0;
}

/* Returns 0, or an errno. On failure it leaves the room that it found. */
static int grow(const hr_sqlite_file *file, const char *name, int64_t from, int64_t to)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)to)
        return EFBIG; /* to try would raise SIGXFSZ */
    const int fd =
        open(name, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, file->identity.st_mode & 0666);
    if (fd < 0)
        return errno;
    struct stat made;
    if (geteuid() == 0 && fstat(fd, &made) == 0 && made.st_size == 0 && made.st_nlink == 1)
        (void)!fchown(fd, file->identity.st_uid, file->identity.st_gid); /* as for the log */
    const int error = allocate(fd, from, to);
    if (error != 0)
        (void)!ftruncate(fd, (off_t)from);
    close(fd);
    return error;
}

/* Grows the reserve, and returns true if the disk is too full for that. If it fails for any other
 * reason, the store goes on without a reserve. */
static bool lacks_room(const hr_sqlite_file *file, const char *name, int64_t held, int64_t wanted)
{
    const int error = held < wanted ? grow(file, name, held, wanted) : 0;
    return error == ENOSPC || error == EDQUOT;
}

static bool ask_bytes(hr_sqlite_use *use, const char *pages_pragma, int64_t *bytes)
{
    int64_t page_size;
    if (!hr_sqlite_ask(use, "PRAGMA main.page_size", &page_size) ||
        !hr_sqlite_ask(use, pages_pragma, bytes))
        return false;
    *bytes *= page_size;
    return true;
}

static bool refuse_as_full(hr_sqlite_use *use)
{
    return hr_sqlite_refuse(use, "the disk is full, but for the room that is kept to finish jobs");
}

bool hr_sqlite_checkpoint_adds(hr_sqlite_use *use, const hr_sqlite_file *file, int64_t *bytes)
{
    struct stat database;
    if (!ask_bytes(use, "PRAGMA main.page_count", bytes))
        return false;
    *bytes = stat(file->name, &database) == 0 ? *bytes - database.st_size : 0;
    return true;
}

/* INT64_MAX if the file system does not say. */
static int64_t free_bytes(const hr_sqlite_file *file)
{
    struct statvfs disk;
    return statvfs(file->name, &disk) == 0 && disk.f_blocks != 0
               ? (int64_t)((uint64_t)disk.f_bavail * disk.f_frsize)
               : INT64_MAX;
}

static int64_t size_of(const char *name)
{
    struct stat file;
    return stat(name, &file) == 0 ? file.st_size : 0;
}

/* A large put, or many since the last checkpoint, can leave more than a full log to be copied. Once
 * the disk is nearly full the reserve holds the room for that too, or the log would grow into it.
 */
static bool cover_checkpoint(hr_sqlite_use *use, const hr_sqlite_file *file, const char *name,
                             int64_t size, hr_sqlite_growth growth)
{
    const int64_t spare = size > HR_SQLITE_FULL_LOG ? free_bytes(file) - AMPLE_ROOM : size;
    int64_t added;
    if (size <= spare)
        return true;
    return hr_sqlite_checkpoint_adds(use, file, &added) &&
           (added <= spare || !lacks_room(file, name, size_of(name), room_for(added, growth)) ||
            refuse_as_full(use));
}

static bool make_whole(hr_sqlite_use *use, const hr_sqlite_file *file, const char *name,
                       int64_t held, int64_t size, hr_sqlite_growth growth)
{
    int64_t unused;
    return !lacks_room(file, name, held, needed(size, 0, growth)) ||
           (ask_bytes(use, "PRAGMA main.freelist_count", &unused) &&
            (!lacks_room(file, name, held, needed(size, unused, growth)) || refuse_as_full(use)));
}

bool hr_sqlite_reserve(hr_sqlite_use *use, const hr_sqlite_file *file, int64_t size,
                       hr_sqlite_growth growth, const char *largest)
{
    char name[PATH_MAX];
    if (!name_reserve(file, name))
        return true;
    const int64_t held = size_of(name);
    size += growth.bytes;
    if (!make_whole(use, file, name, held, size, growth))
        return false;
    /* The query reads the whole table, so it waits until there is a new reserve to add to. */
    const int64_t made = held == 0 ? size_of(name) : 0;
    if (made > 0 && !(hr_sqlite_ask(use, largest, &growth.largest_payload) &&
                      make_whole(use, file, name, made, size, growth))) {
        unlink(name);
        return false;
    }
    return cover_checkpoint(use, file, name, size, growth);
}

bool hr_sqlite_room_is_back(const hr_sqlite_file *file)
{
    char name[PATH_MAX];
    return name_reserve(file, name) && size_of(name) > 0 && free_bytes(file) >= AMPLE_ROOM;
}

bool hr_sqlite_spend_reserve(const hr_sqlite_file *file, sqlite3 *db)
{
    hr_sqlite_use use = {.db = db, .call = &(hr_call){0}, .path = file->name};
    char name[PATH_MAX];
    int64_t added;
    if (!name_reserve(file, name) || !hr_sqlite_checkpoint_adds(&use, file, &added))
        return false;
    const int fd = open(name, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0)
        return false;
    const int64_t held = size_of(name);
    const bool spent = ftruncate(fd, (off_t)clamp(held - added, held)) == 0;
    close(fd);
    return spent;
}

bool hr_sqlite_release_reserve(const hr_sqlite_file *file)
{
    char name[PATH_MAX];
    return name_reserve(file, name) && unlink(name) == 0;
}
