load("//tools:testing.bzl", "examples")

examples(
    name = "shared",
    engines = {
        "durable": "sqlite",
        "fleet": "sqlite",
    },
    system_libraries = {"webhooks": ["curl"]},
)
