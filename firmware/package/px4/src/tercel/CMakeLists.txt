file(GLOB core "${CMAKE_CURRENT_SOURCE_DIR}/tc_*.c")
px4_add_module(
    MODULE modules__tercel
    MAIN tercel
    COMPILE_FLAGS ${MAX_CUSTOM_OPT_LEVEL}
    SRCS tercel.cpp ${core}
    EXTERNAL
)
