load("@rules_cc//cc:defs.bzl", "cc_library")

# In link order: each stands before those it uses.
FOLDERS = [
    "store",
    "scheduled",
    "executor",
    "delayqueue",
    "cron",
    "queues",
    "futures",
    "base",
]

ENGINES = {
    "sqlite": "sqlite3",
    "postgres": "pq",
}

# Depending on the folders' libraries would pass their private headers on to users, so this takes
# only their archives and public headers.
cc_library(
    name = "horae",
    srcs = [":archives"],
    linkopts = ["-pthread"],
    linkstatic = True,
    visibility = ["//visibility:public"],
    deps = [
        ":cpp_header",
        ":public_headers",
    ],
)

# Durable jobs. Each of these brings :horae with it, and needs its engine's library on the machine.
[cc_library(
    name = engine,
    srcs = ["//store/%s:archive" % engine],
    linkopts = ["-l" + library],
    linkstatic = True,
    tags = ["system-libraries"],
    visibility = ["//visibility:public"],
    deps = [
        ":horae",
        "//store/%s:public_headers" % engine,
    ],
) for engine, library in ENGINES.items()]

filegroup(
    name = "archives",
    srcs = ["//%s:archive" % folder for folder in FOLDERS],
)

cc_library(
    name = "public_headers",
    hdrs = glob(["include/horae/*.h"]),
    includes = ["include"],
    visibility = [
        "//store:__pkg__",
        "//tests:__pkg__",
    ],
    deps = ["//%s:public_headers" % folder for folder in FOLDERS],
)

# Apart from the rest, so that a change to it rebuilds none of the C tests.
cc_library(
    name = "cpp_header",
    hdrs = ["include/horae/horae.hpp"],
    deps = [":public_headers"],
)
