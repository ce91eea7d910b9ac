cmake_minimum_required(VERSION 3.16)

file(READ base/include/horae/version.h version_header)
string(REGEX MATCH "MAJOR ([0-9]+).*MINOR ([0-9]+).*PATCH ([0-9]+)" _ "${version_header}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS base/include/horae/version.h)
project(horae
    VERSION ${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3}
    DESCRIPTION "Thread pools, timers, cron jobs, retries and futures for C"
    LANGUAGES C)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Meson configures a subproject as if it stood alone, but sets a variable of its own.
set(top_level OFF)
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT DEFINED MESON_PRELOAD_FILE)
    set(top_level ON)
endif()
option(HORAE_PORTABLE "On Linux, use the back end for macOS and the BSDs" OFF)
option(HORAE_INSTALL "Install horae's libraries, headers and package files" ${top_level})

# Inside another project, only what that project links with or installs is built.
set(build_all OFF)
if(top_level OR HORAE_INSTALL)
    set(build_all ON)
endif()

# A build type's -O would override one given in CMAKE_C_FLAGS.
if(top_level AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()

# The BSDs have tree.h. Homebrew keeps libbsd's where a compiler does not look unless it is told.
include(CheckIncludeFile)
check_include_file(sys/tree.h HORAE_HAVE_TREE_H)
if(APPLE)
    find_path(HORAE_LIBBSD_INCLUDE_DIR bsd/sys/tree.h)
endif()
if(HORAE_LIBBSD_INCLUDE_DIR)
    include_directories(SYSTEM ${HORAE_LIBBSD_INCLUDE_DIR})
elseif(NOT HORAE_HAVE_TREE_H)
    check_include_file(bsd/sys/tree.h HORAE_HAVE_LIBBSD)
    if(NOT HORAE_HAVE_LIBBSD)
        unset(HORAE_HAVE_LIBBSD CACHE)
        message(FATAL_ERROR "horae needs libbsd's headers to build: install libbsd-dev "
            "(Debian, Ubuntu, Alpine), libbsd-devel (Fedora) or libbsd (Homebrew).")
    endif()
endif()

# Some 32-bit processors, such as armel and PowerPC, leave 64-bit atomics to libatomic.
include(CheckCSourceCompiles)
check_c_source_compiles("_Atomic long long n; int main(void) { return (int)++n; }"
    HORAE_HAVE_INLINE_ATOMICS)
set(system_libraries -pthread)
if(NOT HORAE_HAVE_INLINE_ATOMICS)
    list(APPEND system_libraries -latomic)
endif()

set(folders base futures queues cron delayqueue executor scheduled store)
set(system posix) # the folder of base that implements base/system.h
if(CMAKE_SYSTEM_NAME STREQUAL Linux AND NOT HORAE_PORTABLE)
    set(system linux)
endif()
list(TRANSFORM folders APPEND "/*.c" OUTPUT_VARIABLE source_patterns)
list(TRANSFORM folders APPEND "/include" OUTPUT_VARIABLE include_patterns)
file(GLOB sources CONFIGURE_DEPENDS ${source_patterns} base/${system}/*.c)
file(GLOB include_folders CONFIGURE_DEPENDS include ${include_patterns})

include(tools/cmake/optional.cmake)
include(tools/cmake/library.cmake)
if(HORAE_INSTALL)
    include(tools/cmake/manual.cmake)
endif()

horae_add_library(horae SOURCES ${sources} HEADERS ${include_folders} LINK ${system_libraries})

horae_add_engine(sqlite
    PACKAGE SQLite3 VERSION 3.31 TARGET SQLite::SQLite3 MODULE sqlite3 DEBIAN libsqlite3-dev)
horae_add_engine(postgres
    PACKAGE PostgreSQL VERSION 14 TARGET PostgreSQL::PostgreSQL MODULE libpq DEBIAN libpq-dev)

if(build_all AND (TARGET horae::sqlite OR TARGET horae::postgres))
    add_subdirectory(cli)
endif()

if(NOT HORAE_INSTALL)
    return()
endif()

horae_install_library(horae HEADERS ${include_folders} DESCRIPTION "${PROJECT_DESCRIPTION}")
write_basic_package_version_file(horae-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES tools/cmake/horae-config.cmake ${PROJECT_BINARY_DIR}/horae-config-version.cmake
    DESTINATION ${package_folder} COMPONENT horae-dev)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright COMPONENT licences)
install(FILES NOTICE DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT licences)
