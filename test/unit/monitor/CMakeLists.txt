mvx_add_unit_test(Monitor SOURCES MonitorTest.cpp PolicyTest.cpp
  LIBRARIES mvx-monitor)
