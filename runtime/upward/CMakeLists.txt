# What --libc=system links beside upward code, in lib/mvx/upward:
#   program.o          the runtime
#   library.o          the part of it that a shared library holds itself
#   libmvx-upward.so   the runtime for a program that has none
#   filter.so          what a library names, to have that loaded

set(folder "${MVX_LIB_DIR}/upward")
file(GLOB assembly CONFIGURE_DEPENDS *.S)
set_source_files_properties(${assembly} PROPERTIES
  LANGUAGE C COMPILE_OPTIONS "-x;assembler-with-cpp")
set(runtime Actions.c Backtrace.c Calls.S Contexts.c Deliver.c Entry.S
  Relocate.c Replaced.S Signals.S Stacks.c Start.c Threads.c)

add_executable(mvx-upward-program Image.c Short.S ${runtime})
add_executable(mvx-upward-library Image.c Short.S Calls.S)
add_library(mvx-upward SHARED Adopt.c ${runtime})
add_library(mvx-upward-filter MODULE Filter.c)

foreach(name program library)
  set_target_properties(mvx-upward-${name} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .o RUNTIME_OUTPUT_DIRECTORY "${folder}"
    LINK_OPTIONS "-fuse-ld=lld;-r;-nostdlib;-fno-sanitize=all")
endforeach()
set_target_properties(mvx-upward PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${folder}")
target_link_options(mvx-upward PRIVATE "LINKER:-z,now,-z,nodelete")
set_target_properties(mvx-upward-filter PROPERTIES OUTPUT_NAME filter PREFIX ""
  LIBRARY_OUTPUT_DIRECTORY "${folder}"
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
target_link_libraries(mvx-upward-filter PRIVATE -Wl,--no-as-needed mvx-upward)
target_compile_definitions(mvx-upward-library PRIVATE MVX_FOR_LIBRARY)
target_compile_definitions(mvx-upward PRIVATE MVX_FOR_PLAIN_PROGRAM)

foreach(target mvx-upward-program mvx-upward-library mvx-upward)
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_compile_options(${target} PRIVATE -O2 -g0 -fPIC -fno-builtin -fno-lto
    -fno-sanitize=all -fno-stack-protector -fno-strict-aliasing
    -fvisibility=hidden -fasynchronous-unwind-tables -fcf-protection=branch
    -ftls-model=initial-exec -mgeneral-regs-only -U_FORTIFY_SOURCE
    -mbranches-within-32B-boundaries)
endforeach()

configure_file(macros.h "${folder}/macros.h" COPYONLY)

mvx_add_support_object(partner-up Partner.c x86_64 -m64 -D_GNU_SOURCE)
mvx_add_support_object(partner-down Partner.c x86_64 -m64 -D_GNU_SOURCE -DMVX_FOR_DOWNWARD)
