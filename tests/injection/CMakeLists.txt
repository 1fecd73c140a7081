# Programs that try the injector and the gate without CUDA. See tests/agent/test_injection.py.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/injection)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/injection)

add_library(guest MODULE guest.c)
add_library(slow_step MODULE slow_step.c)
target_include_directories(slow_step PRIVATE ${PROJECT_SOURCE_DIR}/src)
add_executable(without_ptrace without_ptrace.c)

add_executable(victim victim.c transfers.c registers_${CMAKE_SYSTEM_PROCESSOR}.c)
target_include_directories(victim PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(victim PRIVATE pthread ${CMAKE_DL_LIBS})

add_executable(intruder intruder.c)
target_link_libraries(intruder PRIVATE warpspy_libraries)
