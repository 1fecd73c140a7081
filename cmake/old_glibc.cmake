# A library that is attached to a process must load under that process's glibc, which may be older than ours.
# glibc 2.34 moved these functions into libc under new versions, and still answers to the old ones. Linking
# against empty stand-ins for their old homes asks for those. src/agent/old_glibc.c has the rest.
set(old_pthread_0 GLIBC_2.2.5 pthread_create pthread_detach pthread_join pthread_once pthread_sigmask
  pthread_key_create pthread_getspecific pthread_setspecific pthread_mutex_timedlock pthread_mutex_trylock
  pthread_getcpuclockid GLIBC_2.3.3 pthread_timedjoin_np GLIBC_2.12 pthread_setname_np)
set(old_dl_2 GLIBC_2.2.5 dlopen dlsym dlclose dlerror dladdr GLIBC_2.3.3 dlinfo dladdr1)
set(old_rt_1 GLIBC_2.3.3 timer_create timer_delete timer_settime)

function(warpspy_link_as_old_glibc target)
  if(WARPSPY_SANITIZE OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    return()
  endif()
  foreach(home old_pthread_0 old_dl_2 old_rt_1)
    set(base ${CMAKE_CURRENT_BINARY_DIR}/${home})
    set(source "")
    set(versions "")
    foreach(word IN LISTS ${home})
      if(word MATCHES "^GLIBC_")
        string(APPEND versions "};\n${word} {")
      else()
        string(APPEND source "void ${word}(void) {}\n")
        string(APPEND versions " ${word};")
      endif()
    endforeach()
    file(CONFIGURE OUTPUT ${base}.c CONTENT "${source}")
    file(CONFIGURE OUTPUT ${base}.map CONTENT "UNUSED {${versions} };\n")
    string(REGEX MATCH "old_(.*)_(.)" matched ${home})
    add_library(${home} SHARED ${base}.c)
    set_target_properties(${home} PROPERTIES OUTPUT_NAME ${CMAKE_MATCH_1} SOVERSION ${CMAKE_MATCH_2}
      C_VISIBILITY_PRESET default LINK_DEPENDS ${base}.map LIBRARY_OUTPUT_DIRECTORY ${base})
    target_link_options(${home} PRIVATE -nostdlib -Wl,--version-script=${base}.map)
    target_link_libraries(${target} PRIVATE -Wl,--push-state,--no-as-needed ${home} -Wl,--pop-state)
  endforeach()
  set_target_properties(${target} PROPERTIES SKIP_BUILD_RPATH ON)
endfunction()
