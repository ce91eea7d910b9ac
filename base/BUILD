load("//tools:library.bzl", "horae_folder")

config_setting(
    name = "on_linux",
    constraint_values = ["@platforms//os:linux"],
)

config_setting(
    name = "portable_on_linux",
    constraint_values = ["@platforms//os:linux"],
    define_values = {"horae_portable": "true"},
)

POSIX = glob(["posix/*.c"])

horae_folder(
    name = "base",
    system = select({
        ":on_linux": glob(["linux/*.c"]),
        ":portable_on_linux": POSIX,
        "//conditions:default": POSIX,
    }),
    used_by = [
        "cron",
        "futures",
        "queues",
    ],
)
