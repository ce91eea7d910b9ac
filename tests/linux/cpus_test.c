/* CPU counts. Cgroups are faked in a temporary folder. */
#include "base/linux/cgroup.h"
#include "base/system.h"
#include "tests/support/support.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define UNIFIED "30 24 0:26 / /cg rw,nosuid shared:4 master:1 - cgroup2 cgroup2 rw,nsdelegate\n"

static char root[PATH_MAX / 2];

static int set_up(void **state)
{
    (void)state;
    const char *const folder = getenv("TEST_TMPDIR");
    (void)snprintf(root, sizeof root, "%s/horae-cgroup-XXXXXX", folder ? folder : "/tmp");
    return mkdtemp(root) == NULL;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status;
    (void)type;
    (void)walk;
    return remove(path);
}

static int tear_down(void **state)
{
    (void)state;
    return nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void write_file(const char *name, const char *text)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *const file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static unsigned cpus_given(const char *cgroup, const char *mountinfo)
{
    write_file("/proc/self/cgroup", cgroup);
    write_file("/proc/self/mountinfo", mountinfo);
    return hr_cgroup_cpus(root);
}

static void quotas_round_up_and_nonsense_is_no_limit(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        unsigned cpus;
    } cases[] = {
        {"200000 100000\n", 2},     {"200001 100000\n", 3},
        {"1000 100000\n", 1},       {"150000 50000", 3},
        {"max 100000\n", UINT_MAX}, {"", UINT_MAX},
        {"100000\n", UINT_MAX},     {"100000 0\n", UINT_MAX},
        {"-1 100000\n", UINT_MAX},  {"99999999999999999999999 1\n", UINT_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file("/cg/cpu.max", cases[i].text);
        assert_int_equal(cpus_given("0::/\n", UNIFIED), cases[i].cpus);
    }
}

static void the_tightest_ancestor_within_the_mount_wins(void **state)
{
    (void)state;
    write_file("/cpu.max", "100000 100000\n");
    write_file("/cg/other/cpu.max", "100000 100000\n");
    write_file("/cg/a/cpu.max", "300000 100000\n");
    write_file("/cg/a/b:x/cpu.max", "max 100000\n");
    write_file("/cg/a/b:x/c/cpu.max", "800000 100000\n");
    assert_int_equal(cpus_given("0::/a/b:x/c/no-controller\n", UNIFIED), 3);
    write_file("/cg/a/b:x/c/cpu.max", "200000 100000\n");
    assert_int_equal(cpus_given("0::/a/b:x/c/no-controller\n", UNIFIED), 2);
}

static void a_hybrid_host_is_limited_by_the_cpu_controller_alone(void **state)
{
    (void)state;
    static const char mounts[] =
        "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 24 0:26 / /cg/unified rw - cgroup2 cgroup2 rw\n"
        "31 24 0:27 / /cg/cpuset rw - cgroup cgroup rw,cpuset\n"
        "32 24 0:28 / /cg/cpu,cpuacct rw shared:9 - cgroup cgroup rw,cpu,cpuacct\n";
    static const char groups[] = "5:cpuset:/set\n4:cpu,cpuacct:/a/b\n1:name=systemd:/set\n0::/a\n";
    write_file("/cg/cpuset/a/cpu.cfs_quota_us", "1000\n");
    write_file("/cg/cpuset/a/cpu.cfs_period_us", "100000\n");
    write_file("/cg/cpu,cpuacct/set/cpu.cfs_quota_us", "1000\n");
    write_file("/cg/cpu,cpuacct/set/cpu.cfs_period_us", "100000\n");
    write_file("/cg/cpu,cpuacct/a/b/cpu.cfs_quota_us", "-1\n");
    write_file("/cg/cpu,cpuacct/a/b/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cpus_given(groups, mounts), UINT_MAX);
    write_file("/cg/cpu,cpuacct/a/cpu.cfs_quota_us", "125000\n");
    write_file("/cg/cpu,cpuacct/a/cpu.cfs_period_us", "50000\n");
    assert_int_equal(cpus_given(groups, mounts), 3);
    write_file("/cg/unified/a/cpu.max", "400000 100000\n");
    assert_int_equal(cpus_given("5:cpuset:/set\n0::/a\n", mounts), 4);
}

static void a_container_without_a_namespace_mounts_its_own_subtree(void **state)
{
    (void)state;
    static const char mounts[] = "32 24 0:28 /docker/abc /cg ro - cgroup cgroup rw,cpuacct,cpu\n";
    write_file("/cg/cpu.cfs_quota_us", "400000\n");
    write_file("/cg/cpu.cfs_period_us", "100000\n");
    write_file("/cg/job/cpu.cfs_quota_us", "200000\n");
    write_file("/cg/job/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cpus_given("4:cpuacct,cpu:/docker/abc\n", mounts), 4);
    assert_int_equal(cpus_given("4:cpuacct,cpu:/docker/abc/job\n", mounts), 2);
    assert_int_equal(cpus_given("4:cpuacct,cpu:/docker/abcd\n", mounts), UINT_MAX);
    assert_int_equal(cpus_given("4:cpuacct,cpu:/docker\n", mounts), UINT_MAX);
}

static void a_namespace_limits_only_the_processes_in_it(void **state)
{
    (void)state;
    write_file("/cg/cpu.max", "200000 100000\n");
    assert_int_equal(cpus_given("0::/init.scope\n", UNIFIED), 2);
    assert_int_equal(cpus_given("0::/../elsewhere\n", UNIFIED), UINT_MAX);
}

static void paths_are_unescaped_and_long_lines_passed_over(void **state)
{
    (void)state;
    static char mounts[20000];
    (void)snprintf(mounts, sizeof mounts,
                   "25 1 0:5 / / rw - overlay overlay lowerdir=%010000d\n"
                   "30 24 0:26 /a\\134x2db /my\\040cg rw - cgroup2 none rw\n",
                   0);
    write_file("/my cg/c d/cpu.max", "500000 100000\n");
    assert_int_equal(cpus_given("0::/a\\x2db/c d\n", mounts), 5);
}

static void missing_or_broken_files_are_no_limit(void **state)
{
    (void)state;
    assert_int_equal(hr_cgroup_cpus(root), UINT_MAX);
    write_file("/cg/cpu.max", "200000 100000\n");
    assert_int_equal(cpus_given("\n0\n0:\n", UNIFIED), UINT_MAX);
    static char text[2 * PATH_MAX];
    (void)snprintf(text, sizeof text, "0::/%0*d\n", PATH_MAX, 0);
    assert_int_equal(cpus_given(text, UNIFIED), UINT_MAX);
    memcpy(text, UNIFIED, sizeof UNIFIED);
    for (char *end = strrchr(text, ' '); end > text; end--) {
        *end = '\0';
        assert_int_equal(cpus_given("0::/\n", text), UINT_MAX);
    }
}

static void *count_on_one_cpu(void *counts)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) {
        ((unsigned *)counts)[0] = hr_cpus_allowed();
        ((unsigned *)counts)[1] = hr_cpus_usable();
    }
    return NULL;
}

static void affinity_limits_the_count(void **state)
{
    (void)state;
    assert_between(hr_cpus_usable(), 1, hr_cpus_allowed());
    unsigned counts[2] = {0};
    assert_int_equal(pthread_join(spawn(count_on_one_cpu, counts), NULL), 0);
    assert_int_equal(counts[0], 1);
    assert_int_equal(counts[1], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(quotas_round_up_and_nonsense_is_no_limit, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(the_tightest_ancestor_within_the_mount_wins, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_hybrid_host_is_limited_by_the_cpu_controller_alone,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_container_without_a_namespace_mounts_its_own_subtree,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_namespace_limits_only_the_processes_in_it, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(paths_are_unescaped_and_long_lines_passed_over, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(missing_or_broken_files_are_no_limit, set_up, tear_down),
        cmocka_unit_test_setup_teardown(affinity_limits_the_count, set_up, tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
