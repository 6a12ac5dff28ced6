/* The bare core with every public function and table kept, for calling from the emulator. */
SECTIONS
{
    . = 0x08000000;
    .text : { KEEP(*(.text.tc_* .rodata.tc_*)) *(.text .text.* .rodata .rodata.*) }
    /DISCARD/ : { *(.ARM.exidx* .ARM.extab*) *compiler_rt*(.debug*) }
}
