mvx_add_unit_test(Monitor SOURCES MonitorTest.cpp PolicyTest.cpp SharedTest.cpp
  LIBRARIES mvx-monitor)
