# Makes the compiler inside the ziglang package the C compiler.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import pathlib, ziglang; print(pathlib.Path(ziglang.__file__).parent.as_posix())"
    OUTPUT_VARIABLE zig_folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_program(ZIG zig PATHS "${zig_folder}" NO_DEFAULT_PATH NO_CACHE REQUIRED)
set(CMAKE_C_COMPILER "${ZIG};cc")
set(CMAKE_C_LINKER_DEPFILE_SUPPORTED OFF)
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)
