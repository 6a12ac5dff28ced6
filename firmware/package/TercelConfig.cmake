# find_package(Tercel) gives Tercel::laws. It is built from source, by your project's own compiler
# and for your processor, so the project must enable C.
if(NOT TARGET Tercel::laws)
    file(GLOB_RECURSE _tercel_sources "${CMAKE_CURRENT_LIST_DIR}/*.c")
    add_library(tercel_laws STATIC ${_tercel_sources})
    add_library(Tercel::laws ALIAS tercel_laws)
    target_compile_features(tercel_laws PRIVATE c_std_11)
    target_include_directories(tercel_laws PRIVATE "${CMAKE_CURRENT_LIST_DIR}"
                               PUBLIC "${CMAKE_CURRENT_LIST_DIR}/include")
endif()
