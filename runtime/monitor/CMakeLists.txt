file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/Launcher.cpp$")
list(REMOVE_ITEM sources ${MVX_SOURCES_IN_DEPUTY})
find_library(MVX_BEARSSL libbearssl.a REQUIRED)
add_library(mvx-monitor STATIC ${sources})
target_link_libraries(mvx-monitor PUBLIC mvx-deputy mvx-syscalls mvx-container)
target_link_libraries(mvx-monitor PRIVATE mvx-order-embedded "${MVX_BEARSSL}")
target_compile_definitions(mvx-monitor PRIVATE
  MVX_LLVM_MAJOR="${MVX_LLVM_MAJOR}")

# Every program carries this code, and its time goes into the kernel. Only the
# loops over shared pages are worth their size.
set(small_sources ${sources})
list(FILTER small_sources EXCLUDE REGEX "/(Mirror|SharedObject).cpp$")
set_source_files_properties(${small_sources} PROPERTIES COMPILE_OPTIONS -Oz)

set(agent "${CMAKE_CURRENT_BINARY_DIR}/../agent")
add_dependencies(mvx-monitor mvx-agent)
set_source_files_properties(local/fast/FastPath.cpp PROPERTIES
  COMPILE_DEFINITIONS MVX_AGENT_FOLDER="${agent}"
  OBJECT_DEPENDS "${agent}/agent-64.bin;${agent}/agent-32.bin;${agent}/agent-arm.bin")

set(stub "${CMAKE_CURRENT_BINARY_DIR}/../deputy/mvx-stub")
add_dependencies(mvx-monitor mvx-stub)
set_source_files_properties(local/far/FarStart.cpp PROPERTIES
  COMPILE_DEFINITIONS MVX_STUB_FILE="${stub}" OBJECT_DEPENDS "${stub}")

# Every program that mvx-cc links carries a copy, so it is small and needs
# nothing from the machine that it runs on.
add_executable(mvx-launcher session/Launcher.cpp)
target_link_libraries(mvx-launcher PRIVATE mvx-monitor mvx-container-slot)
target_link_options(mvx-launcher PRIVATE -static -s LINKER:-O2,--icf=safe)
set_target_properties(mvx-launcher PROPERTIES
  OUTPUT_NAME launcher RUNTIME_OUTPUT_DIRECTORY "${MVX_LIB_DIR}")
