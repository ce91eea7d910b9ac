load("//tools:testing.bzl", "cmocka_tests")

cmocka_tests(
    name = "shared",
    # The linker looks for wrappers on behalf of shared libraries too, which never call them.
    linkopts = ["-Wl,--allow-shlib-undefined"] + ["-Wl,--wrap=" + function for function in [
        "aligned_alloc",
        "calloc",
        "epoll_create1",
        "eventfd",
        "free",
        "malloc",
        "mmap",
        "mmap64",
        "munmap",
        "pipe",
        "pthread_create",
        "realloc",
        "strdup",
        "timerfd_create",
    ]],
    # In the sandbox root cannot become another user, and root is exempt from a cap on threads.
    tags = ["no-sandbox"],
)
