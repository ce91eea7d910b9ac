load("//tools:testing.bzl", "cmocka_tests")

cmocka_tests(
    name = "shared",
    alone = ["growth_test.c"],
)
