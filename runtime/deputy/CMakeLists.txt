# The deputy: as a library, for the monitor to run beside itself, and as
# lib/mvx/deputy-<arch>, which it sends to other hosts.

find_path(MVX_XXHASH_INCLUDE xxhash.h REQUIRED)

# The monitor gets these from this library.
set(shared link/Areas link/Channel link/Digest link/Link os/Basics os/Child
  os/Credentials os/Files os/Identity os/ProcFs trace/Ptrace)
list(TRANSFORM shared REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/runtime/monitor/\\1.cpp")
set(MVX_SOURCES_IN_DEPUTY ${shared} PARENT_SCOPE)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/Main.cpp$")
add_library(mvx-deputy STATIC ${sources} ${shared})
target_link_libraries(mvx-deputy PUBLIC mvx-arch mvx-container)

function(mvx_add_deputy arch)
  add_executable(deputy-${arch} Main.cpp ${ARGN})
  target_link_options(deputy-${arch} PRIVATE -static -s)
  set_target_properties(deputy-${arch} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${MVX_LIB_DIR}")
endfunction()

mvx_add_deputy(x86_64)
target_link_libraries(deputy-x86_64 PRIVATE mvx-deputy)

include(CheckCXXSourceCompiles)
list(GET MVX_AARCH64 0 CMAKE_REQUIRED_FLAGS)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
check_cxx_source_compiles("#include <string>\n" MVX_HAVE_AARCH64_CXX_HEADERS)
if(MVX_HAVE_AARCH64_CXX_HEADERS)
  list(APPEND sources ${shared} ../arch/Abi.cpp ../container/ElfFile.cpp)
  list(FILTER sources EXCLUDE REGEX "/(Native|Ptrace).cpp$")
  mvx_add_deputy(aarch64 ${sources})
  target_compile_options(deputy-aarch64 PRIVATE ${MVX_AARCH64} -g0)
  target_link_options(deputy-aarch64 PRIVATE ${MVX_AARCH64})
  # clang-tidy would read each source a second time.
  set_target_properties(deputy-aarch64 PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endif()

add_executable(mvx-stub guest/Stub.S)
set_source_files_properties(guest/Stub.S PROPERTIES LANGUAGE C
  COMPILE_OPTIONS "-xassembler-with-cpp")
target_compile_options(mvx-stub PRIVATE ${MVX_AARCH64} -g0)
target_link_options(mvx-stub PRIVATE ${MVX_AARCH64} -nostdlib -static-pie -s)
