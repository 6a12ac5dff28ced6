# One image for each folder of firmware/boards/ that has a board.cmake.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/images")
