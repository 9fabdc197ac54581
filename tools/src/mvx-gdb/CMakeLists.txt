mvx_add_program(mvx-gdb
  Core.cpp Debugger.cpp Main.cpp Mirror.cpp Options.cpp Postmortem.cpp
  ShareServer.cpp Target.cpp)
target_link_libraries(mvx-gdb PRIVATE mvx-files)

function(mvx_add_audit_module bits)
  set(target gdb-audit-${bits})
  add_library(${target} MODULE Audit.c)
  target_compile_options(${target} PRIVATE -m${bits} -O2 -g0 -ffreestanding
    -fno-stack-protector -fno-lto -fno-sanitize=all)
  target_link_options(${target} PRIVATE -m${bits} -nostdlib -s LINKER:-z,defs)
  set_target_properties(${target} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${MVX_LIB_DIR}")
  add_dependencies(mvx-gdb ${target})
endfunction()

mvx_add_audit_module(64)
if(MVX_HAVE_I386_HEADERS)
  mvx_add_audit_module(32)
endif()
