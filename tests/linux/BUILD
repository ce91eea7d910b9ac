load("//tools:testing.bzl", "cmocka_tests")

# Tests of base/linux, which --config=portable leaves out.
cmocka_tests(
    name = "shared",
    tags = ["linux-back-end"],
)
