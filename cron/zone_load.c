#include "cron/zone_load.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/system.h"
#include "cron/zone_cache.h"

#define ZONE_DIRECTORY "/usr/share/zoneinfo"

enum { MAX_FILE_SIZE = 64 * 1024 }; /* the largest in tzdata is 4 KiB */

/* ---- files ---- */

static hr_zone_result result_of(int error)
{
    if (error == ENOENT || error == ENOTDIR || error == ENAMETOOLONG)
        return HR_ZONE_UNKNOWN;
    if (error == ELOOP)
        return HR_ZONE_BROKEN_LINK;
    if (error == ENOMEM || error == EMFILE || error == ENFILE)
        return HR_ZONE_NO_RESOURCES;
    return HR_ZONE_UNREADABLE;
}

static hr_zone_result read_all(int fd, uint8_t *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got = read(fd, data + done, size - done);
        if (got > 0)
            done += (size_t)got;
        else if (got == 0)
            return HR_ZONE_CORRUPT;
        else if (errno != EINTR)
            return result_of(errno);
    }
    return HR_ZONE_OK;
}

static hr_zone_result load_descriptor(int fd, hr_zone *zone)
{
    struct stat file;
    if (fstat(fd, &file) != 0)
        return result_of(errno);
    if (S_ISDIR(file.st_mode))
        return HR_ZONE_DIRECTORY;
    if (!S_ISREG(file.st_mode) || file.st_size <= 0 || file.st_size > MAX_FILE_SIZE)
        return HR_ZONE_CORRUPT;

    const hr_file_stamp stamp = hr_stamp_of_file(&file);
    const size_t size = (size_t)file.st_size;
    uint8_t *data = malloc(size);
    if (!data)
        return HR_ZONE_NO_RESOURCES;
    hr_zone_result result = read_all(fd, data, size);
    if (result == HR_ZONE_OK)
        result = hr_tzif_parse(data, size, zone);
    free(data);
    if (result == HR_ZONE_OK)
        hr_zone_cache_put(stamp, zone);
    return result;
}

hr_zone_result hr_zone_load_file(const char *path, hr_zone *zone)
{
    *zone = (hr_zone){0};
    if (hr_zone_cache_get(hr_stamp_of_path(path), zone))
        return HR_ZONE_OK;
    int fd;
    do /* O_NONBLOCK, or a FIFO would wait for its writer */
        fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    while (fd < 0 && errno == EINTR);
    if (fd < 0)
        return result_of(errno);
    const hr_zone_result result = load_descriptor(fd, zone);
    close(fd);
    return result;
}

/* ---- names ---- */

static const char *zone_directory(void)
{
    const char *directory = hr_is_privileged() ? NULL : getenv("TZDIR");
    return directory && *directory != '\0' ? directory : ZONE_DIRECTORY;
}

static bool is_utc(hr_text name)
{
    (void)hr_text_take(&name, "Etc/");
    return hr_text_equals(name, "UTC") || hr_text_equals(name, "GMT");
}

/* A relative path of plain characters, no part of which is empty or starts with a dot. */
static bool is_zone_name(hr_text name)
{
    int previous = '/';
    for (; !hr_text_is_empty(name); name.at++) {
        const int c = hr_text_peek(name);
        const bool plain = hr_is_letter(c) || hr_is_digit(c) || c == '_' || c == '-' || c == '+';
        if (!plain && (previous == '/' || (c != '/' && c != '.')))
            return false;
        previous = c;
    }
    return previous != '/';
}

/* Gives the part of `path` that starts at `part` the letter case that its directory has for it. */
static hr_zone_result respell(const char *path, char *part)
{
    const size_t length = strcspn(part, "/");
    part[-1] = '\0';
    DIR *directory = opendir(path);
    part[-1] = '/';
    if (!directory)
        return result_of(errno);

    const struct dirent *entry;
    do
        entry = readdir(directory);
    while (entry && !hr_text_equals((hr_text){part, part + length}, entry->d_name));
    const hr_zone_result result = entry ? HR_ZONE_OK : HR_ZONE_UNKNOWN;
    if (entry)
        memcpy(part, entry->d_name, length);
    closedir(directory);
    return result;
}

/* A directory, such as Europe, is not a zone. */
static hr_zone_result load_listed(hr_found_zone *found)
{
    const hr_zone_result result = hr_zone_load_file(found->path, &found->zone);
    return result == HR_ZONE_DIRECTORY ? HR_ZONE_UNKNOWN : result;
}

static hr_zone_result load_name(hr_text name, bool any_case, hr_found_zone *found)
{
    if (is_utc(name))
        return HR_ZONE_OK;
    if (hr_text_length(name) > NAME_MAX || !is_zone_name(name))
        return HR_ZONE_UNKNOWN;

    const char *directory = zone_directory();
    char *path = found->path;
    const int length = snprintf(path, sizeof found->path, "%s/%.*s", directory,
                                (int)hr_text_length(name), name.at);
    if (length < 0 || (size_t)length >= sizeof found->path)
        return HR_ZONE_UNKNOWN;

    hr_zone_result result = load_listed(found);
    if (result != HR_ZONE_UNKNOWN || !any_case)
        return result;
    for (char *slash = path + strlen(directory); slash; slash = strchr(slash + 1, '/')) {
        result = respell(path, slash + 1);
        if (result != HR_ZONE_OK)
            return result;
    }
    return load_listed(found);
}

hr_zone_result hr_zone_load_named(hr_text name, hr_found_zone *found)
{
    *found = (hr_found_zone){0};
    return load_name(name, true, found);
}

FILE *hr_zone_open_index(void)
{
    char path[PATH_MAX];
    struct stat file;
    const bool is_there =
        (size_t)snprintf(path, sizeof path, "%s/tzdata.zi", zone_directory()) < sizeof path &&
        stat(path, &file) == 0 && S_ISREG(file.st_mode);
    return is_there ? fopen(path, "re") : NULL;
}

/* ---- the machine's zone ---- */

/* Whoever starts a set-user-ID program must not choose what it opens. */
static bool may_open(const char *path)
{
    static const char prefix[] = ZONE_DIRECTORY "/";
    return !hr_is_privileged() || (strncmp(path, prefix, sizeof prefix - 1) == 0 &&
                                   is_zone_name(hr_text_of(path + sizeof prefix - 1)));
}

/* HR_ZONE_UNKNOWN only if there is nothing at `path`, not even a link. */
static hr_zone_result load_path(const char *path, hr_found_zone *found)
{
    if ((size_t)snprintf(found->path, sizeof found->path, "%s", path) >= sizeof found->path)
        return HR_ZONE_UNKNOWN;
    const hr_zone_result result = hr_zone_load_file(path, &found->zone);
    struct stat link;
    return result == HR_ZONE_UNKNOWN && lstat(path, &link) == 0 ? HR_ZONE_BROKEN_LINK : result;
}

hr_zone_result hr_zone_load_machine(const char *tz, const char *localtime, hr_found_zone *found)
{
    *found = (hr_found_zone){0};
    if (tz && *tz == ':')
        tz++;
    if (!tz || strcmp(tz, localtime) == 0) {
        const hr_zone_result result = load_path(localtime, found);
        found->is_absent = result == HR_ZONE_UNKNOWN;
        return found->is_absent ? HR_ZONE_OK : result;
    }
    if (*tz == '\0')
        return HR_ZONE_OK;
    if (*tz == '/')
        return may_open(tz) ? load_path(tz, found) : HR_ZONE_UNREADABLE;

    const hr_zone_result result = load_name(hr_text_of(tz), false, found);
    if (result != HR_ZONE_UNKNOWN || !hr_zone_rule_parse(hr_text_of(tz), &found->zone.rule))
        return result;
    found->path[0] = '\0';
    return HR_ZONE_OK;
}
