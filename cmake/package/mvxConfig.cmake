# find_package(mvx) defines mvx_add_variants(), and the programs mvx::cc,
# mvx::cxx, mvx::inspect and mvx::run. See install.md in mvx's documentation.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(mvx_FOUND FALSE)
  set(mvx_NOT_FOUND_MESSAGE "mvx needs CMake 3.21 or later.")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

function(_mvx_import name file)
  if(NOT TARGET mvx::${name})
    file(REAL_PATH "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" here)
    cmake_path(SET path NORMALIZE "${here}/../../../${file}")
    add_executable(mvx::${name} IMPORTED GLOBAL)
    set_target_properties(mvx::${name} PROPERTIES IMPORTED_LOCATION "${path}")
  endif()
endfunction()

_mvx_import(cc bin/mvx-cc)
_mvx_import(cxx bin/mvx-c++)
_mvx_import(inspect bin/mvx-inspect)
_mvx_import(run bin/mvx-run)
_mvx_import(_launcher lib/mvx/cmake-launcher)

# mvx_add_variants(<target>
#   [DISTRIBUTE <sanitizer>...] [DIVERSIFY <kind>...] [COUNT <n>] [SEED <n>]
#   [GRANULARITY <unit>] [PROFILE_GENERATE | PROFILE_USE <file>])
function(mvx_add_variants target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PROFILE_GENERATE"
    "COUNT;GRANULARITY;PROFILE_USE;SEED" "DISTRIBUTE;DIVERSIFY")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "mvx_add_variants: cannot make sense of "
      "'${arg_UNPARSED_ARGUMENTS}${arg_KEYWORDS_MISSING_VALUES}'")
  endif()
  if(NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
    message(FATAL_ERROR "mvx_add_variants needs Ninja or Makefiles")
  endif()

  set(flags)
  if(DEFINED arg_PROFILE_USE)
    cmake_path(ABSOLUTE_PATH arg_PROFILE_USE)
  endif()
  foreach(key DISTRIBUTE DIVERSIFY GRANULARITY PROFILE_USE SEED)
    if(DEFINED arg_${key})
      string(TOLOWER ${key} flag)
      string(REPLACE _ - flag ${flag})
      list(JOIN arg_${key} , value)
      list(APPEND flags "--${flag}=${value}")
    endif()
  endforeach()
  if(DEFINED arg_COUNT)
    list(APPEND flags -n${arg_COUNT})
  endif()
  if(NOT flags)
    message(FATAL_ERROR "mvx_add_variants: give DISTRIBUTE or DIVERSIFY")
  endif()
  if(arg_PROFILE_GENERATE)
    list(APPEND flags --profile-generate)
  endif()
  # As options and not as part of the launcher, so that a change rebuilds.
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C,CXX>:${flags}>")

  get_target_property(launcher mvx::_launcher IMPORTED_LOCATION)
  get_target_property(driver_C mvx::cc IMPORTED_LOCATION)
  get_target_property(driver_CXX mvx::cxx IMPORTED_LOCATION)
  foreach(language C CXX)
    foreach(step COMPILER LINKER)
      set(property ${language}_${step}_LAUNCHER)
      get_property(earlier TARGET ${target} PROPERTY ${property})
      if(NOT launcher IN_LIST earlier)
        set_property(TARGET ${target} PROPERTY ${property}
          "${launcher}" ${earlier} "${driver_${language}}" --)
      endif()
    endforeach()
  endforeach()
endfunction()

cmake_policy(POP)
