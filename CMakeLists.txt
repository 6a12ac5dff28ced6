# A native build makes the host core. A cross build (see firmware/cmake/) makes the board images.
# With TERCEL_ZIG, as pip sets it, the pinned zig compiles both and nothing else is needed.
cmake_minimum_required(VERSION 3.25)

option(TERCEL_ZIG "Build the host core and the images with the ziglang package" OFF)
if(TERCEL_ZIG)
    include(firmware/cmake/zig.cmake)
endif()
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "")
endif()
set(CMAKE_C_FLAGS_RELEASE -O2 CACHE STRING "")
project(tercel C)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(firmware/cmake/core.cmake)
if(CMAKE_CROSSCOMPILING)
    include(firmware/cmake/images.cmake)
else()
    include(firmware/cmake/host.cmake)
endif()
