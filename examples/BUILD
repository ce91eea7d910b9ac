load("//tools:testing.bzl", "examples")

package(default_visibility = ["//tests/cli:__pkg__"])

examples(
    name = "shared",
    engines = {
        "durable": "sqlite",
        "fleet": "sqlite",
        "shop": "sqlite",
    },
    system_libraries = {"webhooks": ["curl"]},
)
