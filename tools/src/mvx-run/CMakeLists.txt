mvx_add_program(mvx-run Main.cpp)
target_link_libraries(mvx-run PRIVATE mvx-monitor)
# LD_PRELOAD and LD_LIBRARY_PATH are meant for the variants.
target_link_options(mvx-run PRIVATE -static)
