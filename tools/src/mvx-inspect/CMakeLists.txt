mvx_add_program(mvx-inspect
  Checks.cpp Extract.cpp Layout.cpp Main.cpp Report.cpp)
target_link_libraries(mvx-inspect PRIVATE mvx-files)
