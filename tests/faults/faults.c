#include "tests/faults/faults.h"

#include <dirent.h>
#include <errno.h>
#include <sys/mman.h>

/* ---- which requests fail ---- */

static atomic_uint armed_kinds, injected_kinds;
static atomic_long to_spare, injected;
static _Atomic(fault_span) armed_span;

void faults_arm(fault_kinds kinds, long spared, fault_span span)
{
    to_spare = spared;
    armed_span = span;
    injected = 0;
    injected_kinds = 0;
    armed_kinds = kinds;
}

void faults_disarm(void)
{
    armed_kinds = 0;
}

long faults_injected(void)
{
    return injected;
}

static bool fails(fault_kinds kind, int error)
{
    if (!(armed_kinds & kind))
        return false;
    const long left = to_spare--;
    if (left > 0 || (left < 0 && armed_span == FAIL_ONCE))
        return false;
    injected++;
    injected_kinds |= kind;
    errno = error;
    return true;
}

bool granted(horae_status status)
{
    if (status == HORAE_NO_THREAD)
        assert_true(injected_kinds & FAULT_THREAD);
    else if (status == HORAE_NO_MEMORY)
        assert_true(injected_kinds & (FAULT_MEMORY | FAULT_DESCRIPTOR));
    else
        assert_ok(status);
    return status == HORAE_OK;
}

/* ---- what is held ---- */

/* Blocks are listed, not counted, since the library also frees some that libc allocated. */
static pthread_mutex_t blocks_lock = PTHREAD_MUTEX_INITIALIZER;
static void *blocks[1 << 16];
static atomic_size_t block_count, mapped_bytes;
static atomic_bool accounting;
static int descriptors_before, threads_before;

static void *note(void *block)
{
    if (!block || !accounting)
        return block;
    pthread_mutex_lock(&blocks_lock);
    if (block_count == COUNT_OF(blocks))
        __builtin_trap();
    blocks[block_count++] = block;
    pthread_mutex_unlock(&blocks_lock);
    return block;
}

static void forget(const void *block)
{
    if (!block || !accounting)
        return;
    pthread_mutex_lock(&blocks_lock);
    size_t i = block_count;
    while (i > 0 && blocks[i - 1] != block)
        i--;
    if (i > 0)
        blocks[i - 1] = blocks[--block_count];
    pthread_mutex_unlock(&blocks_lock);
}

static int descriptor_count(void)
{
    DIR *const descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return -1;
    int count = 0;
    while (readdir(descriptors))
        count++;
    closedir(descriptors);
    return count;
}

static void *count_threads(void *count)
{
    *(int *)count = thread_count();
    return NULL;
}

int begin_accounting(void **state)
{
    (void)state;
    /* Counted from a thread, since a sanitizer starts one of its own along with the first. */
    if (threads_before == 0) {
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, count_threads, &threads_before), 0);
        pthread_join(thread, NULL);
        threads_before--;
    }
    descriptors_before = descriptor_count();
    assert_true(descriptors_before > 0 && threads_before > 0);
    block_count = mapped_bytes = 0;
    accounting = true;
    return 0;
}

int end_accounting(void **state)
{
    (void)state;
    faults_disarm();
    assert_eventually(thread_count() <= threads_before);
    accounting = false;
    assert_int_equal(block_count, 0);
    assert_int_equal(mapped_bytes, 0);
    assert_int_equal(descriptor_count(), descriptors_before);
    return 0;
}

void fail_each_request(void (*scenario)(void))
{
    long spared = 0;
    for (bool reached = true; reached; spared++) {
        reached = false;
        for (fault_span span = FAIL_ONCE; span <= FAIL_FROM_THEN_ON; span++) {
            begin_accounting(NULL);
            faults_arm(FAULT_ANY, spared, span);
            scenario();
            end_accounting(NULL);
            reached |= injected > 0;
        }
    }
    assert_true(spared > 1);
}

void assert_pool_works(horae_executor *pool)
{
    probe record = {0};
    horae_future *future;
    assert_ok(horae_submit(pool, probe_task(&record), &future));
    assert_ok(await_and_release(future));
    assert_ended(&record, 1, HORAE_OK);
}

/* ---- the wrappers ---- */

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */

WRAP(void *, malloc, size_t size)
{
    return fails(FAULT_MEMORY, ENOMEM) ? NULL : note(__real_malloc(size));
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return fails(FAULT_MEMORY, ENOMEM) ? NULL : note(__real_calloc(count, size));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t size)
{
    return fails(FAULT_MEMORY, ENOMEM) ? NULL : note(__real_aligned_alloc(alignment, size));
}

WRAP(char *, strdup, const char *text)
{
    return fails(FAULT_MEMORY, ENOMEM) ? NULL : note(__real_strdup(text));
}

WRAP(void *, realloc, void *block, size_t size)
{
    if (fails(FAULT_MEMORY, ENOMEM))
        return NULL;
    forget(block);
    return note(__real_realloc(block, size));
}

WRAP(void, free, void *block)
{
    forget(block);
    __real_free(block);
}

static void *note_mapping(void *mapping, size_t size)
{
    if (mapping != MAP_FAILED)
        mapped_bytes += size;
    return mapping;
}

WRAP(void *, mmap, void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return fails(FAULT_MEMORY, ENOMEM)
               ? MAP_FAILED
               : note_mapping(__real_mmap(address, size, protection, flags, fd, offset), size);
}

#ifdef __GLIBC__
/* With 64-bit file offsets, glibc's header turns a call of mmap into one of this. */
WRAP(void *, mmap64, void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return fails(FAULT_MEMORY, ENOMEM)
               ? MAP_FAILED
               : note_mapping(__real_mmap64(address, size, protection, flags, fd, offset), size);
}
#endif

WRAP(int, munmap, void *mapping, size_t size)
{
    const int result = __real_munmap(mapping, size);
    if (result == 0)
        mapped_bytes -= size;
    return result;
}

WRAP(int, epoll_create1, int flags)
{
    return fails(FAULT_DESCRIPTOR, EMFILE) ? -1 : __real_epoll_create1(flags);
}

WRAP(int, eventfd, unsigned count, int flags)
{
    return fails(FAULT_DESCRIPTOR, EMFILE) ? -1 : __real_eventfd(count, flags);
}

WRAP(int, pipe, int ends[2])
{
    return fails(FAULT_DESCRIPTOR, EMFILE) ? -1 : __real_pipe(ends);
}

WRAP(int, timerfd_create, int clock, int flags)
{
    return fails(FAULT_DESCRIPTOR, EMFILE) ? -1 : __real_timerfd_create(clock, flags);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes,
     void *(*start)(void *), void *arg)
{
    return fails(FAULT_THREAD, EAGAIN) ? EAGAIN
                                       : __real_pthread_create(thread, attributes, start, arg);
}
