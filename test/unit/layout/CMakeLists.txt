mvx_add_unit_test(Layout SOURCES LayoutTest.cpp RoomTest.cpp
  LIBRARIES mvx-driver mvx-monitor)
