find_package(GTest REQUIRED)

# Not part of `all`, so that users who only want the toolchain do not wait.
add_custom_target(mvx-unit-tests)

# mvx_add_unit_test(<name> SOURCES <source>... [LIBRARIES <target>...])
# lit runs every program in the build's test/unit folder.
function(mvx_add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}Tests EXCLUDE_FROM_ALL ${arg_SOURCES})
  add_dependencies(mvx-unit-tests ${name}Tests)
  target_link_libraries(${name}Tests PRIVATE ${arg_LIBRARIES} GTest::gtest_main)
  set_target_properties(${name}Tests PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test/unit")
endfunction()

file(GLOB unit_lists CONFIGURE_DEPENDS unit/*/CMakeLists.txt)
foreach(list IN LISTS unit_lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory("${folder}")
endforeach()

configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
configure_file(unit/lit.site.cfg.py.in unit/lit.site.cfg.py @ONLY)
file(CREATE_LINK "${MVX_LLVM_BIN}/lit" "${CMAKE_CURRENT_BINARY_DIR}/lit" SYMBOLIC)
