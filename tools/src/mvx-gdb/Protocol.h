/*===- Protocol.h - Between mvx-gdb and a variant's loader --------*- C -*-===*\
|*
|* The variant's executable lies below FOLDER/.mvx-gdb/, and mvx-gdb listens on
|* FOLDER/socket. A connection carries one packet with the path of a library.
|* The answer is the path of the variant's share of it, or no packet at all.
|*
\*===----------------------------------------------------------------------===*/

#ifndef MVX_TOOLS_MVX_GDB_PROTOCOL_H
#define MVX_TOOLS_MVX_GDB_PROTOCOL_H

#define MVX_GDB_MIRROR "/.mvx-gdb"
#define MVX_GDB_SOCKET "/socket"

#endif /* MVX_TOOLS_MVX_GDB_PROTOCOL_H */
