# Finds the distribution's LLVM and describes it as the target mvx-llvm-headers.

find_program(MVX_LLVM_CONFIG
  NAMES llvm-config-${MVX_LLVM_MAJOR} llvm-config REQUIRED)

function(mvx_ask_llvm_config variable)
  execute_process(COMMAND "${MVX_LLVM_CONFIG}" ${ARGN}
    OUTPUT_VARIABLE answer OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${answer}" PARENT_SCOPE)
endfunction()

mvx_ask_llvm_config(MVX_LLVM_VERSION --version)
if(NOT MVX_LLVM_VERSION MATCHES "^${MVX_LLVM_MAJOR}\\.")
  message(FATAL_ERROR "mvx needs LLVM ${MVX_LLVM_MAJOR}, but ${MVX_LLVM_CONFIG} "
    "is from LLVM ${MVX_LLVM_VERSION}. Set MVX_LLVM_CONFIG.")
endif()
mvx_ask_llvm_config(MVX_LLVM_BIN --bindir)
mvx_ask_llvm_config(MVX_LLVM_LIB --libdir)
mvx_ask_llvm_config(MVX_LLVM_INCLUDE --includedir)

add_library(mvx-llvm-headers INTERFACE)
target_include_directories(mvx-llvm-headers SYSTEM INTERFACE
  "${MVX_LLVM_INCLUDE}")
# The distribution builds LLVM without assertions, and its headers must be read
# the same way: some classes have members that exist only without NDEBUG.
target_compile_definitions(mvx-llvm-headers INTERFACE NDEBUG)
target_compile_options(mvx-llvm-headers INTERFACE -fno-exceptions)

# mvx_link_llvm(<target> <component>...)
# Links LLVM's static libraries. A driver starts once for each source file, and
# loading the shared libLLVM would cost it more than all of its own work.
function(mvx_link_llvm target)
  mvx_ask_llvm_config(files --link-static --libfiles ${ARGN})
  separate_arguments(files UNIX_COMMAND "${files}")
  target_link_libraries(${target} PUBLIC mvx-llvm-headers ${files} z zstd)
endfunction()
