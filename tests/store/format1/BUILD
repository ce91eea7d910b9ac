load("@rules_cc//cc:defs.bzl", "cc_library", "cc_test")
load("//tools:library.bzl", "COPTS")

cc_library(
    name = "dumps",
    testonly = True,
    srcs = ["dumps.c"],
    hdrs = ["dumps.h"],
    copts = COPTS,
    data = glob(["data/**"]),
    linkstatic = True,
    tags = ["system-libraries"],
    visibility = ["//tests/store:__subpackages__"],
    deps = ["//tests/store:rig"],
)

[
    cc_test(
        name = engine + "_" + test,
        size = "small",
        srcs = [test + ".c"],
        copts = COPTS,
        linkstatic = True,
        # In the sandbox root cannot become another user, as it must for the server.
        tags = [
            "no-sandbox",
            "system-libraries",
            engine,
        ],
        deps = [
            ":dumps",
            "//tests/store:rig",
            "//tests/store/%s:database" % engine,
        ],
    )
    for engine, own_test in [
        ("postgres", "server_test"),
        ("sqlite", "file_test"),
    ]
    for test in [
        "dump_test",
        "upgrade_test",
        own_test,
    ]
]
