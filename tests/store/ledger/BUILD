load("@rules_cc//cc:defs.bzl", "cc_test")
load("//tools:library.bzl", "COPTS")

[
    cc_test(
        name = engine + "_ledger_test",
        size = "small",
        srcs = glob(["*.h"]) + [
            "application.c",
            "faults.c",
            "fleet.c",
            "ledger_test.c",
            "parcels.c",
            "parcels_audit.c",
            "replica.c",
            engine + "_faults.c",
        ],
        copts = COPTS,
        linkstatic = True,
        # In the sandbox root cannot become another user, as it must for the server.
        tags = [
            "no-sandbox",
            "system-libraries",
            engine,
        ],
        deps = [
            "//tests/store:rig",
            "//tests/store/%s:database" % engine,
        ],
    )
    for engine in [
        "postgres",
        "sqlite",
    ]
]
