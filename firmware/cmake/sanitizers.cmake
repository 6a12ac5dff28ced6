# Toolchain file: the host's code under clang's address and undefined-behaviour sanitizers.
# Any report ends the process.
set(CMAKE_C_COMPILER clang)
set(CMAKE_C_FLAGS_INIT "-fsanitize=address,undefined -fno-sanitize-recover=all -gline-tables-only")
set(CMAKE_C_FLAGS_RELEASE -O1 CACHE STRING "")
