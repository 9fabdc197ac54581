mvx_add_unit_test(Monitor SOURCES AgentTest.cpp AtomicTest.cpp MonitorTest.cpp
  PolicyTest.cpp SeatingTest.cpp SharedTest.cpp
  LIBRARIES mvx-monitor)
