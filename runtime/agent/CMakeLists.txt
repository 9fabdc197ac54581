# The agent, as one image of plain bytes for each ABI. The monitor embeds them.

add_custom_target(mvx-agent)

function(mvx_add_agent name entry machine)
  set(target mvx-agent-${name})
  add_executable(${target} Agent.cpp ${entry})
  set_source_files_properties(${entry} PROPERTIES LANGUAGE C
    COMPILE_OPTIONS "-xassembler-with-cpp")
  target_compile_options(${target} PRIVATE ${machine} -O2 -g0 -ffreestanding
    -fvisibility=hidden -mgeneral-regs-only -fno-exceptions -fno-jump-tables
    -fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables
    -fno-lto -fno-sanitize=all -Wno-unused-command-line-argument)
  target_link_options(${target} PRIVATE ${machine} -nostdlib -static-pie
    -fno-sanitize=all -Wl,--entry=0 -Wl,--build-id=none -Wl,--oformat=binary
    "-Wl,-T,${CMAKE_CURRENT_SOURCE_DIR}/agent.ld")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME agent-${name}.bin
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/agent.ld")
  add_dependencies(mvx-agent ${target})
endfunction()

mvx_add_agent(64 Entry.S -m64)
mvx_add_agent(32 Entry.S -m32)
mvx_add_agent(arm AArch64.S "${MVX_AARCH64}")
