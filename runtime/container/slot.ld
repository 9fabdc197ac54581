/* Gives the launcher's container the last segment (see Slot.cpp). .comment
 * follows all allocated sections; .bss does not, in a static glibc program. */
SECTIONS { .mvx : { KEEP(*(.mvx)) } } INSERT BEFORE .comment;
