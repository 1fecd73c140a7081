set(CMAKE_C_VISIBILITY_PRESET hidden)

warpspy_registry(verb cli/verbs)
warpspy_registry(check cli/checks)
warpspy_registry(view analysis/views)
warpspy_registry(importer import/formats)
warpspy_registry(exporter export/formats)
warpspy_registry(feature agent/features)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
set(command_only "^cli/|^compat/[a-z]+/(cli/|verb_)")
set(cli_sources ${sources})
list(FILTER cli_sources INCLUDE REGEX "${command_only}")
list(FILTER sources EXCLUDE REGEX "^(agent|preload|witness)/|${command_only}")

# Everything between the two ends. The agent takes from this archive only what it calls.
add_library(warpspy_core STATIC ${sources})
target_include_directories(warpspy_core PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(warpspy_core PUBLIC WARPSPY_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpspy_core PUBLIC cuda_headers)
set_source_files_properties(format/columns_decode.c format/columns_encode.c PROPERTIES COMPILE_OPTIONS -O3)
# These unpack small structs for each event, which is slower if their members are moved as vectors.
set(unpacking ${sources})
list(FILTER unpacking INCLUDE REGEX "^analysis/explain/")
set_source_files_properties(${unpacking} PROPERTIES COMPILE_OPTIONS "-O3;-fno-tree-slp-vectorize")

# Libraries are linked statically, so that the built tree runs wherever it is copied.
add_library(warpspy_libraries INTERFACE)
target_link_libraries(warpspy_libraries INTERFACE warpspy_core)
include(${PROJECT_SOURCE_DIR}/cmake/elfutils.cmake)
foreach(name sqlite3 jansson yajl_s csv protobuf-c ncursesw tinfo iberty dw elf lzma bz2 z zstd)
  find_library(WARPSPY_LIB_${name} lib${name}.a REQUIRED)
  target_link_libraries(warpspy_libraries INTERFACE ${WARPSPY_LIB_${name}})
endforeach()
target_link_libraries(warpspy_libraries INTERFACE m pthread ${CMAKE_DL_LIBS})
target_link_options(warpspy_libraries INTERFACE -Wl,--gc-sections)

add_executable(warpspy ${cli_sources})
target_link_libraries(warpspy PRIVATE warpspy_libraries)
set_target_properties(warpspy PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# The link has a folder to itself, so that putting it on PATH, as `warpspy env` does, is a choice.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib/warpspy/bin)
file(CREATE_LINK ../../../bin/warpspy ${PROJECT_BINARY_DIR}/lib/warpspy/bin/nvprof SYMBOLIC)

# A folder that generates sources or builds something of its own says so in its own CMakeLists.txt.
warpspy_add_folders(${CMAKE_CURRENT_SOURCE_DIR}/*)
