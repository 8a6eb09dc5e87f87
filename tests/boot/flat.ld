/* One block of code and data that starts with its entry point. */
SECTIONS {
    . = ORIGIN_ADDRESS;
    .all : { *(.entry) *(.text*) *(.rodata*) *(.data*) *(.bss*) *(COMMON) . = ALIGN(32); }
    /DISCARD/ : { *(*) }
}
