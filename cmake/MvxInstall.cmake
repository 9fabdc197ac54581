# Installing and packaging. The build tree already has the installed tree's
# shape, and nothing in it holds its own path, so installing is copying.

include(CMakePackageConfigHelpers)

# find_package(mvx), which works on the build tree too.
set(package_dir "${PROJECT_BINARY_DIR}/lib/cmake/mvx")
file(MAKE_DIRECTORY "${package_dir}")
configure_file(cmake/package/mvxConfig.cmake "${package_dir}/" COPYONLY)
configure_file(cmake/package/cmake-launcher "${MVX_LIB_DIR}/" COPYONLY)
write_basic_package_version_file("${package_dir}/mvxConfigVersion.cmake"
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

# A manual page is the program's --help, and what docs/man/<name>.h2m adds.
# mvx-clang's --help is clang's, so its page is written out.
set(man_dir "${PROJECT_BINARY_DIR}/share/man/man1")
file(MAKE_DIRECTORY "${man_dir}")
configure_file(docs/man/mvx-clang.1 "${man_dir}/" @ONLY)
file(CREATE_LINK mvx-clang.1 "${man_dir}/mvx-clang++.1" SYMBOLIC)
find_program(MVX_HELP2MAN help2man)
if(MVX_HELP2MAN)
  foreach(name mvx-cc mvx-gdb mvx-inspect mvx-run)
    set(extra "${PROJECT_SOURCE_DIR}/docs/man/${name}.h2m")
    add_custom_command(OUTPUT "${man_dir}/${name}.1"
      COMMAND "${MVX_HELP2MAN}" --no-info --include "${extra}"
        --version-string ${PROJECT_VERSION} --source "mvx ${PROJECT_VERSION}"
        --output "${man_dir}/${name}.1" $<TARGET_FILE:${name}>
      DEPENDS ${name} "${extra}" VERBATIM)
    list(APPEND man_pages "${man_dir}/${name}.1")
  endforeach()
  add_custom_target(mvx-man-pages ALL DEPENDS ${man_pages})
  file(CREATE_LINK mvx-cc.1 "${man_dir}/mvx-c++.1" SYMBOLIC)
else()
  message(WARNING "help2man was not found, so manual pages will be missing.")
endif()

install(DIRECTORY "${MVX_BIN_DIR}" "${PROJECT_BINARY_DIR}/lib"
  "${PROJECT_BINARY_DIR}/share" DESTINATION . USE_SOURCE_PERMISSIONS)
install(DIRECTORY docs/ DESTINATION share/doc/mvx PATTERN man EXCLUDE)
install(FILES LICENSE DESTINATION share/doc/mvx RENAME copyright)
# CMake strips only what it installs as a target.
install(CODE "
  if(CMAKE_INSTALL_DO_STRIP)
    foreach(name mvx-cc mvx-clang mvx-gdb mvx-inspect mvx-run)
      execute_process(COMMAND \"${CMAKE_STRIP}\"
        \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/bin/\${name}\"
        COMMAND_ERROR_IS_FATAL ANY)
    endforeach()
  endif()")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The mvx project" CACHE STRING
  "The Maintainer field of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "multi-variant compiler and monitor")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "\
Builds several variants of a C or C++ program with Clang and runs them in
lockstep, to spread the cost of sanitizers or to stop memory errors.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "binutils, clang-${MVX_LLVM_MAJOR}, \
libclang-rt-${MVX_LLVM_MAJOR}-dev, linux-libc-dev, lld-${MVX_LLVM_MAJOR}")
# llvm-symbolizer puts names into the sanitizers' reports; multilib is for -m32.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "llvm-${MVX_LLVM_MAJOR}")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS
  "g++-multilib, gdb, libstdc++-12-dev-arm64-cross, qemu-user")
include(CPack)
