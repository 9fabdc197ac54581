# The library that the monitor preloads into programs on glibc, for each ABI,
# and mvx-order-embedded, which holds copies of them. The C library of
# libc-port compiles Order.c for itself.

# Each file of glibc/ uses only those before it. Calls.S is the assembly part of
# Wait.c and Wrappers.c.
set(sources Calls.S Next.c Self.c Section.c Wait.c Once.c Cancel.c Delegate.c
  Word.c Ceiling.c Robust.c Mutex.c Condition.c ReadWrite.c Semaphore.c
  Heap.c Threads.c Streams.c Wrappers.c Libraries.c OpenMP.c Process.c Timed.c)
list(TRANSFORM sources PREPEND glibc/)
set_source_files_properties(glibc/Calls.S PROPERTIES
  LANGUAGE C COMPILE_OPTIONS "-x;assembler-with-cpp")
set(versions "${CMAKE_CURRENT_SOURCE_DIR}/glibc/versions.map")

add_library(mvx-order-embedded STATIC Embedded.cpp)
target_link_libraries(mvx-order-embedded PRIVATE z)

# mvx_add_order_library(<name> <the flag for its ABI>)
function(mvx_add_order_library bits machine)
  set(target mvx-order-${bits})
  add_library(${target} MODULE Order.c ${sources})
  if(bits STREQUAL 64) # Only there can variants have equal addresses.
    target_sources(${target} PRIVATE glibc/Mappings.c glibc/Malloc.c)
    # The library's own calls must still reach a sanitizer's allocator.
    foreach(name malloc calloc realloc free)
      target_link_options(${target} PRIVATE
        "LINKER:--export-dynamic-symbol=${name}")
    endforeach()
  endif()
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  # Without -fno-builtin, loops become calls that the sanitizers intercept.
  target_compile_options(${target} PRIVATE ${machine} -O2 -g0 -fno-builtin
    -fno-lto -fno-sanitize=all -fno-strict-aliasing -fvisibility=hidden
    -fasynchronous-unwind-tables -ftls-model=initial-exec -U_FORTIFY_SOURCE
    -U_TIME_BITS)
  # Each segment costs every program a system call.
  target_link_options(${target} PRIVATE ${machine} -s -nostartfiles
    "LINKER:-z,initfirst,-z,now,-z,defs,-Bsymbolic-functions,--no-rosegment"
    "LINKER:--version-script=${versions}")
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${versions}")

  set(library "${CMAKE_CURRENT_BINARY_DIR}/lib${target}.so")
  add_dependencies(mvx-order-embedded ${target})
  # The digest makes a compiler cache see a change that only .incbin would.
  add_custom_command(OUTPUT "${library}.h"
    COMMAND "${CMAKE_COMMAND}" -DLIBRARY=${library} -DBITS=${bits}
      "-DPYTHON=${Python3_EXECUTABLE}"
      -P "${CMAKE_CURRENT_SOURCE_DIR}/describe-library.cmake"
    DEPENDS ${target} describe-library.cmake VERBATIM)
  target_sources(mvx-order-embedded PRIVATE "${library}.h")
  target_compile_options(mvx-order-embedded PRIVATE "-include${library}.h")
endfunction()

mvx_add_order_library(64 -m64)
if(MVX_HAVE_I386_HEADERS)
  mvx_add_order_library(32 -m32)
endif()
if(MVX_HAVE_AARCH64_HEADERS)
  mvx_add_order_library(ARM "${MVX_AARCH64}")
endif()
