add_library(mvx-container STATIC
  Checksum.cpp Container.cpp DebugFile.cpp DebugInfo.cpp ElfFile.cpp Imports.cpp
  Launcher.cpp ManifestText.cpp RunPath.cpp)
target_link_libraries(mvx-container PRIVATE z)

# A program that links this has room for a container: see embedInLauncher().
add_library(mvx-container-slot INTERFACE)
target_sources(mvx-container-slot INTERFACE
  "${CMAKE_CURRENT_SOURCE_DIR}/Entry.cpp" "${CMAKE_CURRENT_SOURCE_DIR}/Slot.cpp")
target_link_options(mvx-container-slot INTERFACE
  "LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/slot.ld"
  LINKER:--build-id=sha1,--entry=mvx_entry)

# Only reports and tools read debug information.
set_source_files_properties(DebugFile.cpp DebugInfo.cpp
  PROPERTIES COMPILE_OPTIONS -Oz)
