/* Tests whose folder is a small disk of its own. A file of them defines mount_small_disk, which
 * calls mount_disk. Where no disk can be mounted, a test's `*state` is NULL. */
#ifndef HORAE_TESTS_STORE_SQLITE_SMALL_DISK_H
#define HORAE_TESTS_STORE_SQLITE_SMALL_DISK_H

#include <sched.h>
#include <sys/mount.h>

#include "tests/store/rig.h"

static bool has_own_mounts;

/* Call it before there is any other thread. */
static inline void keep_mounts_private(void)
{
    has_own_mounts =
        unshare(CLONE_NEWNS) == 0 && mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0;
}

static inline int mount_disk(void **state, const char *options)
{
    rig_set_up(state);
    const bool mounted = has_own_mounts && mount("tmpfs", rig_folder(), "tmpfs", 0, options) == 0;
    *state = mounted ? &has_own_mounts : NULL;
    return 0;
}

static inline int unmount_small_disk(void **state)
{
    rig_tear_down(state);
    return *state ? umount2(rig_folder(), MNT_DETACH) : 0;
}

#define small_disk_test(test) \
    cmocka_unit_test_setup_teardown(test, mount_small_disk, unmount_small_disk)

#endif
