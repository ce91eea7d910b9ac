"""How one folder of the library is built."""

load("@rules_cc//cc:defs.bzl", "cc_library")

# The last two give a 32-bit glibc the 64-bit file offsets and time that other systems have.
COPTS = ["-std=c11", "-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64", "-D_TIME_BITS=64"]

# Where Debian keeps libpq-fe.h. Other systems have it on the usual path.
LIBPQ_COPTS = ["-isystem/usr/include/postgresql"]

def horae_folder(name, uses = [], used_by = [], system = [], copts = [], tags = []):
    """Declares the folder's library, and the two parts of it that //:horae hands to users.

    Args:
      name: the folder.
      uses: the folders that it depends on.
      used_by: the only folders that may depend on it.
      system: the files that differ between operating systems, as a select.
      copts: more options for its compiler.
      tags: for its library.
    """
    cc_library(
        name = "public_headers",
        hdrs = native.glob(["include/horae/*.h"], allow_empty = True),
        includes = ["include"],
        visibility = ["//:__pkg__"],
    )
    cc_library(
        name = name,
        srcs = native.glob(["*.c"], allow_empty = True) + system,
        hdrs = native.glob(["*.h", "*/*.h"], allow_empty = True),
        # With -c opt Bazel would leave out -fPIC, and the archive could not go in a shared object.
        copts = COPTS + copts + ["-fvisibility=hidden", "-fPIC"],
        linkopts = ["-pthread"],
        linkstatic = True,
        tags = tags,
        visibility = ["//%s:__pkg__" % folder for folder in used_by + ["tests"]],
        deps = [":public_headers"] + ["//" + folder for folder in uses],
    )
    native.filegroup(
        name = "archive",
        srcs = [name],
        output_group = "archive",
        tags = tags,
        visibility = ["//:__pkg__"],
    )
