# A stand-in for the driver and CUPTI, and a program that drives them. See docs/testing.md.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin)
include_directories(${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/src)
link_libraries(cuda_headers pthread ${CMAKE_DL_LIBS})

foreach(layer runtime driver)
  file(STRINGS ${WARPSPY_CUPTI_INCLUDE}/cupti_${layer}_cbid.h lines REGEX "_TRACE_CBID_[a-z_].*= *[0-9]+,")
  list(TRANSFORM lines REPLACE ".*_TRACE_CBID_([A-Za-z0-9_]+) *= *([0-9]+),.*" "[\\2] = \"\\1\",\n")
  string(JOIN "" names ${lines})
  file(CONFIGURE OUTPUT ${layer}_names.h CONTENT "${names}")
endforeach()

foreach(part driver cupti scripted)
  file(GLOB ${part}_sources CONFIGURE_DEPENDS ${part}/*.c)
endforeach()

add_library(standin_driver SHARED ${driver_sources})
set_target_properties(standin_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

add_library(standin_cupti SHARED ${cupti_sources})
set_target_properties(standin_cupti PROPERTIES OUTPUT_NAME cupti SOVERSION 13)
target_link_libraries(standin_cupti PRIVATE standin_driver)

add_executable(scripted ${scripted_sources})
target_link_libraries(scripted PRIVATE standin_driver warpspy_core m)
add_dependencies(scripted standin_cupti)

add_library(rival MODULE rival.c)
target_link_libraries(rival PRIVATE standin_cupti)
target_link_options(rival PRIVATE -Wl,-z,now -Wl,-z,relro)
add_dependencies(scripted rival)

add_library(stepping_clock MODULE stepping_clock.c)
add_library(late_setsid MODULE late_setsid.c)
add_library(slow_open MODULE slow_open.c)
add_dependencies(scripted stepping_clock late_setsid slow_open)

# In a folder of its own, so that a real PyTorch does not load it in place of its own.
add_library(c10_cuda MODULE c10_cuda.c)
target_link_libraries(c10_cuda PRIVATE standin_driver)
set_target_properties(c10_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin/torch)
add_dependencies(scripted c10_cuda)

add_library(standin_nvml SHARED nvml.c)
set_target_properties(standin_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin/nvml)
add_dependencies(scripted standin_nvml)

# In a folder of its own too.
file(GLOB nccl_sources CONFIGURE_DEPENDS nccl/*.c)
add_library(standin_nccl SHARED ${nccl_sources})
target_link_libraries(standin_nccl PRIVATE standin_driver)
set_target_properties(standin_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/standin/nccl)
add_library(nccl_user MODULE nccl_user.c)
target_link_libraries(nccl_user PRIVATE standin_nccl)
add_library(nccl_plugin MODULE nccl_plugin.c)
add_dependencies(scripted nccl_user nccl_plugin)
