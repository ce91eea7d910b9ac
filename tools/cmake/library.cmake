# How each of horae's libraries is built and installed. A library's name is also that of its
# pkg-config module. Its install components are NAME, which programs need to run, and NAME-dev.

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/horae)

# The last two give a 32-bit glibc the 64-bit file offsets and time that other systems have.
set(feature_macros _GNU_SOURCE _FILE_OFFSET_BITS=64 _TIME_BITS=64)

# By default gcc pads code to align it, copies blocks to save a jump, and splits functions in two,
# each part with unwind data of its own. That makes horae a seventh larger, and no faster. These go
# first, so that the user's own flags override them.
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
    string(PREPEND CMAKE_C_FLAGS "-fno-align-functions -fno-align-jumps -fno-align-labels "
        "-fno-align-loops -freorder-blocks-algorithm=simple -fno-reorder-blocks-and-partition "
        "-fno-plt ")
endif()

# What a static link is given, so that it leaves out the functions that it does not reach.
set(CMAKE_REQUIRED_LINK_OPTIONS -Wl,--gc-sections)
check_c_source_compiles("int main(void) { return 0; }" HORAE_HAVE_GC_SECTIONS)
set(static_link_options "")
if(HORAE_HAVE_GC_SECTIONS)
    set(static_link_options ${CMAKE_REQUIRED_LINK_OPTIONS})
endif()
unset(CMAKE_REQUIRED_LINK_OPTIONS)

# Sets `static` and `shared` to the targets of the library NAME, and `plain` to the one of the two
# that BUILD_SHARED_LIBS chooses. That one has no suffix, and is a real library rather than an alias
# or an interface, because Meson can link with nothing else.
macro(horae_name_targets name)
    string(REPLACE - _ plain ${name})
    if(BUILD_SHARED_LIBS)
        set(static ${plain}_static)
        set(shared ${plain})
    else()
        set(static ${plain})
        set(shared ${plain}_shared)
    endif()
endmacro()

# horae_add_library(NAME SOURCES files... HEADERS folders... LINK libraries...)
#
# For horae, makes horae::horae, horae::static and horae::shared. For horae-ENGINE, makes
# horae::ENGINE, horae::ENGINE_static and horae::ENGINE_shared.
function(horae_add_library name)
    cmake_parse_arguments(arg "" "" "SOURCES;HEADERS;LINK" ${ARGN})
    horae_name_targets(${name})

    add_library(${static} STATIC ${arg_SOURCES})
    if(build_all)
        add_library(${shared} SHARED $<TARGET_OBJECTS:${static}>)
    else()
        add_library(${shared} SHARED ${arg_SOURCES})
        set_target_properties(${static} ${shared} PROPERTIES EXCLUDE_FROM_ALL ON)
    endif()

    set_target_properties(${shared} PROPERTIES
        VERSION ${PROJECT_VERSION}
        SOVERSION ${PROJECT_VERSION_MAJOR})
    # nodelete: workers and thread-exit destructors may still run its code after a dlclose.
    # There is no -z defs, because Clang leaves a sanitizer's runtime for the program to supply.
    # macOS needs no option: it never unloads a library that has thread-local variables.
    if(NOT APPLE)
        target_link_options(${shared} PRIVATE LINKER:-z,nodelete)
    endif()
    if(CMAKE_SYSTEM_NAME STREQUAL Linux)
        target_compile_options(${static} PRIVATE -fno-semantic-interposition)
        target_compile_options(${shared} PRIVATE -fno-semantic-interposition)
        target_link_options(${shared} PRIVATE LINKER:-Bsymbolic) # safe while no data is exported
    endif()

    # Without a section for each function, the linker takes the whole of every file that it needs.
    target_compile_options(${static} PRIVATE -ffunction-sections -fdata-sections)
    target_link_options(${static} INTERFACE ${static_link_options})

    foreach(kind static shared)
        set(target ${${kind}})
        target_include_directories(${target} PRIVATE . PUBLIC "$<BUILD_INTERFACE:${arg_HEADERS}>")
        target_compile_definitions(${target} PRIVATE ${feature_macros})
        target_compile_options(${target} PRIVATE -pthread)
        target_link_libraries(${target} PUBLIC ${arg_LINK})
        string(REPLACE horae_ "" public ${plain}_${kind})
        set_target_properties(${target} PROPERTIES
            OUTPUT_NAME ${name}
            EXPORT_NAME ${public}
            C_STANDARD 11
            C_EXTENSIONS OFF
            C_VISIBILITY_PRESET hidden
            POSITION_INDEPENDENT_CODE ON)
        add_library(horae::${public} ALIAS ${target})
    endforeach()
    string(REPLACE horae_ "" public ${plain})
    add_library(horae::${public} ALIAS ${plain})
endfunction()

# horae_install_library(NAME HEADERS folders... DESCRIPTION text [REQUIRES pkg-config modules])
function(horae_install_library name)
    cmake_parse_arguments(arg "" "DESCRIPTION;REQUIRES" HEADERS ${ARGN})
    horae_name_targets(${name})
    set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME ${name}-dev)

    # Once installed, the name with no suffix stands for the shared library.
    string(REPLACE horae_ "" public ${plain})
    add_library(${plain}_installed INTERFACE)
    target_link_libraries(${plain}_installed INTERFACE ${shared})
    set_target_properties(${plain}_installed PROPERTIES EXPORT_NAME ${public})

    install(TARGETS ${plain}_installed ${static} ${shared}
        EXPORT ${name}
        LIBRARY COMPONENT ${name} NAMELINK_COMPONENT ${name}-dev
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    list(TRANSFORM arg_HEADERS APPEND /horae)
    install(DIRECTORY ${arg_HEADERS} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT ${name} NAMESPACE horae:: FILE ${name}-targets.cmake
        DESTINATION ${package_folder})
    if(TARGET horae_manual)
        install(DIRECTORY ${manual_folder}/${name}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man3)
    endif()

    # The module finds the headers relative to itself, so `cmake --install --prefix` works.
    file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
    file(RELATIVE_PATH lib_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR} "${CMAKE_INSTALL_PREFIX}/")
    string(REGEX REPLACE "/$" "" lib_to_prefix "${lib_to_prefix}")
    set(private_libraries ${system_libraries} ${static_link_options})
    list(JOIN private_libraries " " private_libraries)
    configure_file(tools/cmake/library.pc.in ${name}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

# horae_add_engine(ENGINE PACKAGE name VERSION oldest TARGET imported MODULE name DEBIAN name)
#
# Adds the library horae-ENGINE from store/ENGINE, as the option HORAE_<ENGINE> says. The other
# arguments are what find_package, pkg-config and apt call the engine's own library.
function(horae_add_engine engine)
    cmake_parse_arguments(arg "" "PACKAGE;VERSION;TARGET;MODULE;DEBIAN" "" ${ARGN})
    string(TOUPPER HORAE_${engine} option)
    set(advice "needs the headers of ${arg_PACKAGE} ${arg_VERSION} or later (${arg_DEBIAN} on Debian)")
    horae_find_for(${option} horae-${engine} "${advice}" ${arg_PACKAGE} ${arg_VERSION})
    if(NOT wanted)
        return()
    endif()

    set(headers ${PROJECT_SOURCE_DIR}/store/${engine}/include)
    file(GLOB sources CONFIGURE_DEPENDS store/${engine}/*.c)
    # The engine is public because a program calls it too, for its own transactions.
    horae_add_library(horae-${engine} SOURCES ${sources} HEADERS ${headers} LINK ${arg_TARGET})
    horae_name_targets(horae-${engine})
    target_link_libraries(${static} PUBLIC horae::static)
    target_link_libraries(${shared} PUBLIC horae::shared)

    # A program's own run path does not help this library to find libhorae, which is beside it.
    set_property(TARGET ${shared} APPEND PROPERTY INSTALL_RPATH
        $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)

    if(HORAE_INSTALL)
        horae_install_library(horae-${engine} HEADERS ${headers}
            DESCRIPTION "Durable jobs for horae, in ${arg_PACKAGE}"
            REQUIRES "horae = ${PROJECT_VERSION}, ${arg_MODULE} >= ${arg_VERSION}")
        configure_file(tools/cmake/engine.cmake.in horae-${engine}.cmake @ONLY)
        install(FILES ${PROJECT_BINARY_DIR}/horae-${engine}.cmake
            DESTINATION ${package_folder} COMPONENT horae-${engine}-dev)
    endif()
endfunction()
