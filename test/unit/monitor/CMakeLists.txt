mvx_add_unit_test(Monitor SOURCES AftermathTest.cpp AgentTest.cpp AtomicTest.cpp
  MeetingTest.cpp MonitorTest.cpp SharedTest.cpp SignalQueueTest.cpp WalkTest.cpp
  TurnsTest.cpp
  LIBRARIES mvx-monitor)
