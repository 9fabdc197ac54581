# The allocator of --diversify=heap, as lib/mvx/support/<arch>/heap-<kind>.o. The
# kind is `system`, or on diet libc `down` or `up`.

set(sources Faults.c Huge.c Malloc.c Pages.c Spans.c)
set(flags -D_GNU_SOURCE -fno-stack-protector)
if(MVX_HAVE_AARCH64_HEADERS)
  mvx_add_support_object(heap-system "${sources}" aarch64 ${MVX_AARCH64} ${flags})
endif()
list(APPEND flags -msse2)
mvx_add_support_object(heap-system "${sources}" x86_64 -m64 ${flags})
if(MVX_HAVE_I386_HEADERS)
  mvx_add_support_object(heap-system "${sources}" i386 -m32 ${flags})
endif()

list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set(word_x86_64 -m64)
set(word_i386 -m32)
set(stack_down --libc=diet)
set(stack_up -mreverse-stack)
foreach(arch x86_64 i386)
  foreach(kind down up)
    set(object "${MVX_LIB_DIR}/support/${arch}/heap-${kind}.o")
    file(MAKE_DIRECTORY "${MVX_LIB_DIR}/support/${arch}")
    add_custom_command(OUTPUT "${object}"
      COMMAND mvx-clang ${stack_${kind}} ${word_${arch}} ${flags} -O2 -fno-builtin
        "-I${PROJECT_SOURCE_DIR}" -r ${sources} -o "${object}"
      DEPENDS ${sources} Heap.h mvx-clang mvx-passes libc-sources VERBATIM)
    list(APPEND objects "${object}")
  endforeach()
endforeach()
add_custom_target(mvx-heap-objects ALL DEPENDS ${objects})
