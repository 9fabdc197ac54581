add_library(mvx-container STATIC
  Checksum.cpp Container.cpp DebugInfo.cpp ElfFile.cpp Launcher.cpp
  ManifestText.cpp RunPath.cpp)

# A program that links this has room for a container: see embedInLauncher().
add_library(mvx-container-slot INTERFACE)
target_sources(mvx-container-slot INTERFACE
  "${CMAKE_CURRENT_SOURCE_DIR}/Slot.cpp")
target_link_options(mvx-container-slot INTERFACE
  "LINKER:-T,${CMAKE_CURRENT_SOURCE_DIR}/slot.ld")
