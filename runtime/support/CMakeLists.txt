# The objects that mvx-cc links into variants: lib/mvx/support/<arch>/<name>.o.

include(CheckCSourceCompiles)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_REQUIRED_FLAGS -m32)
check_c_source_compiles("#include <errno.h>\n#include <stdlib.h>\n"
  MVX_HAVE_I386_HEADERS)
list(GET MVX_AARCH64 0 CMAKE_REQUIRED_FLAGS)
check_c_source_compiles("#include <errno.h>\n#include <stdlib.h>\n"
  MVX_HAVE_AARCH64_HEADERS)

add_custom_target(mvx-support-objects ALL)

# mvx_add_support_object(<name> <sources> <arch> <flag>...)
function(mvx_add_support_object name sources arch)
  set(target mvx-support-${name}-${arch})
  add_executable(${target} ${sources})
  # Without -fno-builtin, loops become calls that the sanitizers intercept.
  target_compile_options(${target} PRIVATE
    ${ARGN} -O2 -g0 -fno-builtin -fno-lto -fno-sanitize=all)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SUFFIX .o
    RUNTIME_OUTPUT_DIRECTORY "${MVX_LIB_DIR}/support/${arch}"
    LINK_OPTIONS "-fuse-ld=lld;-r;-nostdlib;-fno-sanitize=all;${ARGV3}")
  add_dependencies(mvx-support-objects ${target})
endfunction()

mvx_add_support_object(asan "Defaults.c;Strings.c" x86_64 -m64)
mvx_add_support_object(asan-heap
  "Heap.c;asan/Allocator.c;asan/FakeStack.c;asan/Interface.c;asan/Options.c;asan/Store.c"
  x86_64 -m64 -fno-strict-aliasing)
mvx_add_support_object(asan-output Output.c x86_64 -m64)
mvx_add_support_object(creation Creation.c x86_64 -m64)
mvx_add_support_object(msan Defaults.c x86_64 -m64 -DMVX_FOR_MSAN)
mvx_add_support_object(msan-heap Heap.c x86_64 -m64 -DMVX_FOR_MSAN)
mvx_add_support_object(msan-output Output.c x86_64 -m64 -DMVX_FOR_MSAN)
mvx_add_support_object(proc-files ProcFiles.c x86_64 -m64)
mvx_add_support_object(profile Profile.c x86_64 -m64)
mvx_add_support_object(shift Shift.c x86_64 -m64 -fPIC -ffunction-sections)
if(MVX_HAVE_AARCH64_HEADERS)
  mvx_add_support_object(shift Shift.c aarch64 ${MVX_AARCH64} -fPIC
    -ffunction-sections)
endif()
if(MVX_HAVE_I386_HEADERS)
  mvx_add_support_object(asan "Defaults.c;Strings.c" i386 -m32)
  mvx_add_support_object(asan-output Output.c i386 -m32)
  mvx_add_support_object(creation Creation.c i386 -m32)
  mvx_add_support_object(profile Profile.c i386 -m32)
endif()
