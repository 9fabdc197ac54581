mvx_add_unit_test(Driver SOURCES DriverTest.cpp LIBRARIES mvx-driver)
