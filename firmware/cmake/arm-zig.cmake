# Toolchain file: Cortex-M images with the ziglang package.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_COMPILER_WORKS ON)
set(CMAKE_C_ABI_COMPILED ON)
set(CMAKE_C_FLAGS_INIT "-target thumb-freestanding-eabi")
set(TERCEL_ZIG ON CACHE BOOL "" FORCE)
include("${CMAKE_CURRENT_LIST_DIR}/zig.cmake")
