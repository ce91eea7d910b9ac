load("@rules_cc//cc:defs.bzl", "cc_test")

# These depend on what a user's program does. The cross builds have no C++ compiler.
[cc_test(
    name = source[:-len(".cpp")],
    size = "small",
    srcs = [
        source,
        "support.hpp",
    ],
    copts = ["-std=c++17"],
    linkopts = ["-lcmocka"],
    linkstatic = True,
    tags = ["system-libraries"],
    deps = ["//:sqlite"],
) for source in glob(["*_test.cpp"])]
