# A C++ project of its own that flies one of Tercel's laws. See docs/develop/extending.md.
cmake_minimum_required(VERSION 3.16)
project(other_firmware C CXX)

find_package(Tercel REQUIRED)
add_executable(roll_step main.cpp)
target_compile_features(roll_step PRIVATE cxx_std_11)
target_link_libraries(roll_step PRIVATE Tercel::laws)
