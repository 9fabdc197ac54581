/* The agent is copied into variants as plain bytes, at any address, and the
 * monitor appends the rules. */
SECTIONS {
  . = 0;
  .text : {
    KEEP(*(.landmarks))
    *(.text .text.* .rodata .rodata.* .got.plt)
    . = ALIGN(64);
    HIDDEN(AgentRules = .);
  }
  .unwanted : { *(.data .data.* .bss .bss.* .got .rel.dyn .rela.dyn) }
  ASSERT(SIZEOF(.unwanted) == 0, "the agent can have no data or relocations")
  /DISCARD/ : { *(.eh_frame .comment .note.* .dynsym .dynstr .dynamic .hash .gnu.hash) }
}
