mvx_add_unit_test(Monitor SOURCES AftermathTest.cpp AgentTest.cpp AtomicTest.cpp
  EvidenceTest.cpp IsrTest.cpp LinkTest.cpp MeetingTest.cpp MonitorTest.cpp
  ParcelsTest.cpp SandboxTest.cpp
  SharedTest.cpp SignalQueueTest.cpp TurnsTest.cpp WalkTest.cpp
  LIBRARIES mvx-monitor)
