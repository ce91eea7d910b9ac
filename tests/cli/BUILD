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

PAGE_DATA = glob(["*.py"]) + ["//cli:horae-jobs"]

[sh_test(
    name = engine + "_page_test",
    size = "small",
    srcs = ["page.sh"],
    args = [
        engine,
        "page_guards_cases",
        "page_screens_cases",
    ],
    data = PAGE_DATA + [
        ":worker",
        "//tools:cluster",
    ],
    tags = [
        "no-sandbox",
        "system-libraries",
        engine,
    ],
) for engine in [
    "postgres",
    "sqlite",
]]

# It needs Chromium, so it runs only when it is named: see .ci/steps/page.
sh_test(
    name = "browser_test",
    size = "medium",
    srcs = ["page.sh"],
    args = [
        "sqlite",
        "browser_cases",
    ],
    data = PAGE_DATA + ["//examples:shop"],
    tags = [
        "manual",
        "no-sandbox",
        "system-libraries",
    ],
)

# bazel run --config=optimised //tests/cli:sqlite_page_timing
[sh_test(
    name = engine + "_page_timing",
    srcs = ["page.sh"],
    args = [
        engine,
        "page_timing",
    ],
    data = PAGE_DATA + ["//tools:cluster"],
    tags = [
        "manual",
        "no-sandbox",
        "system-libraries",
    ],
) for engine in [
    "postgres",
    "sqlite",
]]
