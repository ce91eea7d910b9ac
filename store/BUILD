load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:library.bzl", "horae_folder")

horae_folder(
    name = "store",
    uses = ["scheduled"],
)

# All that an engine may use, besides the public headers.
cc_library(
    name = "engine_headers",
    hdrs = [
        "chore.h",
        "engine.h",
    ],
    textual_hdrs = glob(["sql/*.h"]),
    visibility = ["//store:__subpackages__"],
    deps = ["//:public_headers"],
)
