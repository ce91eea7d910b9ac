"""How tests and examples are built."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")
load("@rules_shell//shell:sh_test.bzl", "sh_test")
load(":library.bzl", "COPTS")

def cmocka_tests(name, alone = [], tags = [], **kwargs):
    """Makes a test of each *_test.c in the folder, linked with the folder's other sources.

    Args:
      name: names the library of those other sources.
      alone: the tests that judge how threads share the processors, and so run with no other.
      tags: for each cc_test.
      **kwargs: passed to each cc_test.
    """
    cc_library(
        name = name,
        testonly = True,
        srcs = native.glob(["*.c"], exclude = ["*_test.c"], allow_empty = True),
        hdrs = native.glob(["*.h"], allow_empty = True),
        copts = COPTS,
        linkstatic = True,
        deps = ["//tests/support"],
        alwayslink = True,
    )
    for source in native.glob(["*_test.c"], allow_empty = True):
        cc_test(
            name = source[:-len(".c")],
            size = "small",
            srcs = [source],
            copts = COPTS,
            data = native.glob(["data/**"], allow_empty = True),
            linkstatic = True,
            tags = tags + (["exclusive"] if source in alone else []),
            deps = [name],
            **kwargs
        )

def examples(name, system_libraries = {}, engines = {}):
    """Makes a program of each *.c in the folder, and a test that runs it.

    Args:
      name: names the library of headers that the programs share.
      system_libraries: for each program that has any, the machine's libraries that it links with.
        Such a program and its test are tagged "system-libraries", so that a build for another
        platform can leave them out.
      engines: for each program that keeps durable jobs, its engine. It is tagged likewise.
    """
    cc_library(
        name = name,
        hdrs = native.glob(["*.h"], allow_empty = True),
        deps = ["//:horae"],
    )
    for source in native.glob(["*.c"], allow_empty = True):
        program = source[:-len(".c")]
        libraries = system_libraries.get(program, [])
        engine = ["//:" + engines[program]] if program in engines else []
        tags = ["system-libraries"] if libraries or engine else []
        cc_binary(
            name = program,
            srcs = [source],
            copts = COPTS,
            linkopts = ["-l" + library for library in libraries],
            tags = tags,
            deps = [name] + engine,
        )
        sh_test(
            name = program + "_test",
            size = "small",
            srcs = ["//tools:check-example"],
            args = ["$(location :%s)" % program],
            data = [program] + native.glob(["*.expected", "*.py", "*.sh"], allow_empty = True),
            tags = tags,
        )

def store_tests(name, engines, copts = []):
    """Makes a test of each *_test.c in the folder for each engine, against a real database.

    Args:
      name: names the suite of those tests.
      engines: "sqlite", "postgres" or both.
      copts: more options for their compiler.
    """
    for source in native.glob(["*_test.c"], allow_empty = True):
        for engine in engines:
            cc_test(
                name = (engine + "_" if len(engines) > 1 else "") + source[:-len(".c")],
                size = "small",
                srcs = [source],
                copts = COPTS + copts,
                data = native.glob(["data/**"], allow_empty = True),
                linkstatic = True,
                # In the sandbox root cannot become another user, as it must for the server.
                tags = ["no-sandbox", "system-libraries", engine],
                deps = ["//tests/store:rig", "//tests/store/%s:database" % engine],
            )

    # A suite without the tag would bring its tests into a build that leaves them out.
    native.test_suite(name = name, tags = ["system-libraries"])
