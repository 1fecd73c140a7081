file(GLOB programs CONFIGURE_DEPENDS workloads/*.cu)
warpspy_cuda_programs(bench ${programs})

add_library(cupti_floor MODULE workloads/cupti_floor.c)
target_link_libraries(cupti_floor PRIVATE warpspy_libraries)
set_target_properties(cupti_floor PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)

# LD_LIBRARY_PATH can put a real NCCL in the stand-in's place.
add_executable(collective_cost workloads/collective_cost.c)
target_include_directories(collective_cost PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests/standin)
target_link_libraries(collective_cost PRIVATE cuda_headers standin_nccl ${CMAKE_DL_LIBS})
target_link_options(collective_cost PRIVATE -Wl,--enable-new-dtags -Wl,--as-needed)
set_target_properties(collective_cost PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
