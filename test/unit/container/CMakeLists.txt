mvx_add_unit_test(Container SOURCES ContainerTest.cpp LIBRARIES mvx-files)
