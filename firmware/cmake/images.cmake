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
endfunction()

foreach(cpu m3 m4)
    tercel_program(core-${cpu} CPU ${cpu} OUTPUT core-${cpu} ENTRY memcpy
                   SCRIPT "${BOARDS}/cortex_m/library.ld")
endforeach()
