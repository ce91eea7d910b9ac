load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//tools:library.bzl", "COPTS")

# The page needs libmicrohttpd, so it is built only with --define=horae_page=true.
config_setting(
    name = "with_page",
    define_values = {"horae_page": "true"},
)

NO_PAGE = ["page/absent.c"]

cc_binary(
    name = "horae-jobs",
    srcs = glob([
        "*.c",
        "*.h",
    ]) + select({
        ":with_page": glob(
            ["page/*.c", "page/*.h"],
            exclude = NO_PAGE,
        ),
        "//conditions:default": NO_PAGE,
    }),
    copts = COPTS,
    linkopts = select({
        ":with_page": ["-lmicrohttpd"],
        "//conditions:default": [],
    }),
    tags = ["system-libraries"],
    visibility = ["//visibility:public"],
    deps = [
        "//:postgres",
        "//:sqlite",
    ],
)

exports_files(["horae-jobs.1"])
