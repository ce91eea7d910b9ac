load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:library.bzl", "COPTS")
load("//tools:testing.bzl", "store_tests")

cc_library(
    name = "database",
    testonly = True,
    srcs = ["database.c"],
    hdrs = glob(["*.h"]),
    copts = COPTS,
    linkopts = ["-lsqlite3"],
    linkstatic = True,
    tags = ["system-libraries"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//store/sqlite",
        "//tests/store:rig",
    ],
    alwayslink = True,
)

store_tests(
    name = "sqlite",
    engines = ["sqlite"],
)
