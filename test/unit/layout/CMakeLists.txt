mvx_add_unit_test(Layout SOURCES LayoutTest.cpp LIBRARIES mvx-driver mvx-monitor)
