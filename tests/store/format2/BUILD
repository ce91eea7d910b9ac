load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_test")
load("//tools:library.bzl", "COPTS")

ENGINES = [
    "postgres",
    "sqlite",
]

[
    cc_test(
        name = engine + "_dump_test",
        size = "small",
        srcs = ["dump_test.c"],
        copts = COPTS,
        data = glob(["data/**"]),
        linkstatic = True,
        # In the sandbox root cannot become another user, as it must for the server.
        tags = [
            "no-sandbox",
            "system-libraries",
            engine,
        ],
        deps = [
            "//tests/store:rig",
            "//tests/store/%s:database" % engine,
            "//tests/store/format1:dumps",
        ],
    )
    for engine in ENGINES
]

[
    cc_binary(
        name = engine + "_make_dump",
        testonly = True,
        srcs = ["make_dump.c"],
        copts = COPTS,
        tags = ["system-libraries"],
        deps = [
            "//tests/store:rig",
            "//tests/store/%s:database" % engine,
        ],
    )
    for engine in ENGINES
]
