# The agent, as one image of plain bytes for each word size. The monitor embeds
# both.

add_custom_target(mvx-agent)
foreach(bits 64 32)
  set(target mvx-agent-${bits})
  add_executable(${target} Agent.cpp Entry.S)
  set_source_files_properties(Entry.S PROPERTIES LANGUAGE C
    COMPILE_OPTIONS "-xassembler-with-cpp")
  target_compile_options(${target} PRIVATE -m${bits} -O2 -g0 -ffreestanding
    -fvisibility=hidden -mgeneral-regs-only -fno-exceptions -fno-jump-tables
    -fno-stack-protector -fcf-protection=none -fno-asynchronous-unwind-tables
    -fno-lto -fno-sanitize=all -Wno-unused-command-line-argument)
  target_link_options(${target} PRIVATE -m${bits} -nostdlib -static-pie
    -fno-sanitize=all -Wl,--entry=0 -Wl,--build-id=none -Wl,--oformat=binary
    "-Wl,-T,${CMAKE_CURRENT_SOURCE_DIR}/agent.ld")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME agent-${bits}.bin
    LINK_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/agent.ld")
  add_dependencies(mvx-agent ${target})
endforeach()
