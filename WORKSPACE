workspace(name = "horae")

# Bazel downloads these even for plain C. Local stand-ins let this checkout build offline.
# Projects that depend on horae never read this file.
local_repository(
    name = "rules_cc",
    path = "tools/offline/rules_cc",
)

local_repository(
    name = "rules_shell",
    path = "tools/offline/rules_shell",
)

local_repository(
    name = "rules_python",
    path = "tools/offline/rules_python",
)

local_repository(
    name = "remote_coverage_tools",
    path = "tools/offline/remote_coverage_tools",
)

local_repository(
    name = "rules_java",
    path = "tools/offline/rules_java",
)

local_repository(
    name = "bazel_skylib",
    path = "/usr/share/bazel/tools/skylib",
)
