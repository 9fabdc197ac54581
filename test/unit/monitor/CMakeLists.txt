mvx_add_unit_test(Monitor SOURCES AgentTest.cpp MonitorTest.cpp PolicyTest.cpp SharedTest.cpp
  LIBRARIES mvx-monitor)
