add_library(mvx-driver STATIC
  Architectures.cpp
  Arranger.cpp
  Compile.cpp
  Configurations.cpp
  DefaultVersion.cpp
  DependencyFile.cpp
  Diagnostics.cpp
  Execute.cpp
  Layout.cpp
  LayoutScript.cpp
  Link.cpp
  LinkLine.cpp
  LinkMap.cpp
  Mode.cpp
  Pack.cpp
  Packaging.cpp
  Padding.cpp
  Plan.cpp
  Request.cpp
  Unpack.cpp)
target_link_libraries(mvx-driver PUBLIC mvx-files PRIVATE mvx-monitor)

mvx_add_program(mvx-cc Main.cpp)
target_link_libraries(mvx-cc PRIVATE mvx-driver)
mvx_add_alias(mvx-cc bin/mvx-c++)
configure_file(dpkg-shlibdeps "${MVX_LIB_DIR}/dpkg/dpkg-shlibdeps" COPYONLY)
