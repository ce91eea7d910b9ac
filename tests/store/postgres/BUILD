load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:library.bzl", "COPTS", "LIBPQ_COPTS")
load("//tools:testing.bzl", "store_tests")

cc_library(
    name = "database",
    testonly = True,
    srcs = ["database.c"],
    hdrs = ["server.h"],
    copts = COPTS + LIBPQ_COPTS,
    data = ["//tools:cluster"],
    linkopts = ["-lpq"],
    linkstatic = True,
    tags = ["system-libraries"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//store/postgres",
        "//tests/store:rig",
    ],
    alwayslink = True,
)

store_tests(
    name = "postgres",
    copts = LIBPQ_COPTS,
    engines = ["postgres"],
)
