# Generates the man pages of section 3, in a folder of ${manual_folder} for each library.
horae_find_for(HORAE_MAN "the manual of the calls" "needs Python 3.9 or later (python3 on Debian)"
    Python3 3.9 COMPONENTS Interpreter)
if(NOT wanted)
    return()
endif()

set(manual_folder ${PROJECT_BINARY_DIR}/man)
list(TRANSFORM include_folders APPEND /horae/*.h OUTPUT_VARIABLE header_patterns)
file(GLOB public_headers CONFIGURE_DEPENDS ${header_patterns} store/*/include/horae/*.h)
file(GLOB generator CONFIGURE_DEPENDS tools/man/*.py tools/man/*.txt)
add_custom_command(OUTPUT ${manual_folder}/horae/horae.3
    COMMAND ${Python3_EXECUTABLE} -B ${PROJECT_SOURCE_DIR}/tools/man/generate.py
        ${PROJECT_VERSION} ${manual_folder} ${public_headers}
    DEPENDS ${generator} ${public_headers}
    COMMENT "Generating the man pages"
    VERBATIM)
add_custom_target(horae_manual ALL DEPENDS ${manual_folder}/horae/horae.3)
