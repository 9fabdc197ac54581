# Third-party source is downloaded when a target first needs it, never while
# configuring. tools/sources.txt pins it and tools/fetch-source gets it.

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

if(DEFINED ENV{MVX_DOWNLOADS})
  set(default_downloads "$ENV{MVX_DOWNLOADS}")
else()
  set(default_downloads "${PROJECT_BINARY_DIR}/downloads")
endif()
set(MVX_DOWNLOADS "${default_downloads}" CACHE PATH
  "Folder of third-party tarballs; missing ones are downloaded into it by apt")
