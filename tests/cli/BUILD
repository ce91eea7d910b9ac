load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tools:library.bzl", "COPTS")

cc_binary(
    name = "worker",
    testonly = True,
    srcs = ["worker.c"],
    copts = COPTS,
    tags = ["system-libraries"],
    deps = [
        "//:postgres",
        "//:sqlite",
    ],
)

[sh_test(
    name = engine + "_test",
    size = "small",
    srcs = ["run.sh"],
    args = [engine],
    data = glob(["*.py"]) + [
        ":worker",
        "//cli:horae-jobs",
        "//cli:horae-jobs.1",
        "//tools:cluster",
    ],
    # In the sandbox root cannot become another user, as it must for the server.
    tags = [
        "no-sandbox",
        "system-libraries",
        engine,
    ],
) for engine in [
    "postgres",
    "sqlite",
]]
