# The portable core and its generated code, shared by the host library and every image.
set(FIRMWARE "${PROJECT_SOURCE_DIR}/firmware")
set(GENERATED "${PROJECT_BINARY_DIR}/generated")
set(RUN_GENERATOR "${CMAKE_COMMAND}" -E chdir "${FIRMWARE}" "${Python_EXECUTABLE}" -B -m)

foreach(layer math laws flight link)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${FIRMWARE}/${layer}/*.c")
    file(GLOB_RECURSE headers CONFIGURE_DEPENDS "${FIRMWARE}/${layer}/*.h")
    list(APPEND CORE_SOURCES ${sources})
    list(APPEND CORE_HEADERS ${headers})
endforeach()

# Generating while CMake configures lets the generator alone decide which files exist.
file(GLOB_RECURSE generator_inputs CONFIGURE_DEPENDS
     "${FIRMWARE}/generate/*.py" "${FIRMWARE}/generate/*.toml" "${FIRMWARE}/generate/*.xml")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
execute_process(COMMAND ${RUN_GENERATOR} generate "${GENERATED}" COMMAND_ERROR_IS_FATAL ANY)
file(GLOB sources "${GENERATED}/tables/*.c")
file(GLOB headers "${GENERATED}/tables/*.h")
list(APPEND CORE_SOURCES ${sources})
list(APPEND CORE_HEADERS ${headers})

add_library(tercel_options INTERFACE)
target_include_directories(tercel_options INTERFACE "${FIRMWARE}" "${GENERATED}")
target_compile_options(tercel_options INTERFACE -Wall -Wextra -Wpedantic -Wshadow -Wconversion)
if(TERCEL_ZIG)
    target_compile_options(tercel_options INTERFACE -fno-sanitize=undefined -fomit-frame-pointer -g0)
endif()
