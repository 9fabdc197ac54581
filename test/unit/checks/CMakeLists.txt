mvx_add_unit_test(Checks
  SOURCES LedgerTest.cpp PartitionTest.cpp ProfileTest.cpp
  LIBRARIES mvx-checks-core mvx-common)
target_compile_definitions(ChecksTests PRIVATE FROZEN_PROFILE=\"${PROJECT_SOURCE_DIR}/test/passes/checks/Inputs/version1.mvxprof\")
