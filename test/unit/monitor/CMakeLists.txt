mvx_add_unit_test(Monitor SOURCES MonitorTest.cpp LIBRARIES mvx-monitor)
