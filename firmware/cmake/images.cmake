# Cortex-M programs: the bare core for counting instructions, and one image for each board.
set(BOARDS "${FIRMWARE}/boards")
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/images")

# The core is compiled once for each instruction set. A Cortex-M7 runs the M4's code.
foreach(cpu m3 m4)
    if(TERCEL_ZIG)
        set(machine -mcpu=cortex_${cpu} -fno-unwind-tables)
        set(runtime)
    else()
        set(machine -mcpu=cortex-${cpu} -mthumb -mfloat-abi=soft)
        set(runtime -nostdlib -lgcc)
    endif()
    add_library(objects-${cpu} OBJECT ${CORE_SOURCES} "${BOARDS}/cortex_m/memory.c")
    target_compile_options(objects-${cpu} PUBLIC ${machine} -ffreestanding -ffunction-sections
                           -fdata-sections)
    target_link_options(objects-${cpu} PUBLIC ${machine} LINKER:--gc-sections)
    target_link_libraries(objects-${cpu} PUBLIC tercel_options ${runtime})
endforeach()
# The only Cortex-M3 image is the DSP profile, with one serial port and little RAM.
target_compile_definitions(objects-m3 PUBLIC TC_CHANNELS=1)

# Links the core and SOURCES into images/OUTPUT.elf. @NAME@ in SCRIPT is the caller's variable.
function(tercel_program target)
    cmake_parse_arguments(PARSE_ARGV 1 the "" "CPU;OUTPUT;SCRIPT;ENTRY" SOURCES)
    set(script "${PROJECT_BINARY_DIR}/${target}.ld")
    configure_file("${the_SCRIPT}" "${script}" @ONLY)
    add_executable(${target} ${the_SOURCES} $<TARGET_OBJECTS:objects-${the_CPU}>)
    target_link_libraries(${target} PRIVATE objects-${the_CPU})
    target_link_options(${target} PRIVATE -T "${script}" LINKER:-e,${the_ENTRY})
    set_target_properties(
        ${target} PROPERTIES OUTPUT_NAME ${the_OUTPUT} SUFFIX .elf LINK_DEPENDS "${script}"
        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/images")
    if(TERCEL_ZIG)
        tercel_kit(${target} "${PROJECT_BINARY_DIR}/kits/${target}"
                   OBJECTS $<TARGET_OBJECTS:objects-${the_CPU}>)
    endif()
endfunction()

foreach(cpu m3 m4)
    tercel_program(core-${cpu} CPU ${cpu} OUTPUT core-${cpu} ENTRY memcpy
                   SCRIPT "${BOARDS}/cortex_m/library.ld")
endforeach()

# An image is its own folder's sources and the shared ones. Each source sees the board's facts.
file(READ "${BOARDS}/boards.json" facts)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${BOARDS}/boards.json")
set(stack_size 4096)
string(JSON count LENGTH "${facts}")
foreach(place RANGE 1 ${count})
    math(EXPR index "${place} - 1")
    string(JSON board MEMBER "${facts}" ${index})
    foreach(key family cpu board_id load_address ram_address ram_size)
        string(JSON ${key} GET "${facts}" ${board} ${key})
    endforeach()

    set(patterns "${BOARDS}/${board}/*.c" "${BOARDS}/stm32/*.c" "${BOARDS}/cortex_m/s*.c")
    if(board_id)
        list(APPEND patterns "${BOARDS}/pixhawk/*.c" ${HARDWARE_SOURCES})
    else()
        set(board_id 0)
    endif()
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
    # A name that ends in families, such as clock_f2_f4_f7.c, is for those alone.
    set(others ${sources})
    list(FILTER others INCLUDE REGEX "_[fh][0-9]\\.c$")
    list(FILTER others EXCLUDE REGEX "_${family}(_[fh][0-9])*\\.c$")
    list(REMOVE_ITEM sources ${others})

    string(REPLACE m7 m4 instructions ${cpu})
    tercel_program(${board} CPU ${instructions} OUTPUT tercel-${board} ENTRY reset_entry
                   SCRIPT "${BOARDS}/cortex_m/image.ld" SOURCES ${sources})
    string(TOUPPER "STM32_${family};CORTEX_${cpu}" kinds)
    target_compile_definitions(${board} PRIVATE ${kinds} BOARD_ID=${board_id})
endforeach()
