add_executable(follow follow.c)
target_link_libraries(follow PRIVATE warpspy_libraries)
