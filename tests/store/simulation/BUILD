load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools:library.bzl", "COPTS")

cc_test(
    name = "simulation_test",
    size = "small",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    copts = COPTS,
    linkstatic = True,
    tags = ["system-libraries"],
    deps = [
        "//tests/store:rig",
        "//tests/store/sqlite:database",
    ],
)
