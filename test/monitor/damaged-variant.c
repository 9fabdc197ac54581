// Each variant verifies its own image. Whichever is damaged, the program writes
// nothing, and one message names the file and the variant.
//
// RUN: rm -rf %t && mkdir %t && cd %t
// DEFINE: %{cc} = mvx-cc --distribute=asan,msan,ubsan
// RUN: %{cc} -DLIBRARY -shared -fPIC %s -o libsound.so
// RUN: cp libsound.so libword.so && %{cc} %s ./libword.so -o sound
//
// DEFINE: %{index} =
// DEFINE: %{damage} = %python -c 'import sys; \
// DEFINE:   parts = sys.stdin.buffer.read().split(b"sound word"); \
// DEFINE:   parts[%{index} - 3] = b"!" + parts[%{index} - 3][1:]; \
// DEFINE:   sys.stdout.buffer.write(b"sound word".join(parts))'
// DEFINE: %{says} = FileCheck %s -DINDEX=%{index} --implicit-check-not='{{.}}' \
// DEFINE:   --match-full-lines
// DEFINE: %{try} = %{damage} < sound > bad && chmod +x bad && \
// DEFINE:   %exits 125 ./bad 2>&1 | %{says} -DFILE=./bad && \
// DEFINE:   %exits 125 mvx-run ./bad 2>&1 | %{says} -DFILE=./bad && \
// DEFINE:   %exits 125 ./sound ./bad 2>&1 | %{says} -DFILE=./bad && \
// DEFINE:   %{damage} < libsound.so > libword.so && \
// DEFINE:   %exits 125 ./sound 2>&1 | %{says} -DFILE=./libword.so && \
// DEFINE:   cp libsound.so libword.so
//
// REDEFINE: %{index} = 0
// RUN: %{try}
// REDEFINE: %{index} = 1
// RUN: %{try}
// REDEFINE: %{index} = 2
// RUN: %{try}
// RUN: ./sound ./sound | grep 'sound word. sound word.'
//
// An image is parsed before it is verified, if the program has a run path.
// RUN: %{cc} %s ./libword.so -Wl,-rpath,/nowhere -o sound
// RUN: mvx-inspect --extract parts sound
// RUN: %python -c 'import sys; data = sys.stdin.buffer.read(); \
// RUN:   at = data.rindex(open(sys.argv[1], "rb").read(32)); \
// RUN:   sys.stdout.buffer.write(data[:at] + b"!" + data[at + 1:])' \
// RUN:   parts/variant2 < sound > bad
// RUN: %exits 125 mvx-run ./bad 2>&1 | %{says} -DFILE=./bad
//
// CHECK: mvx: error: [[FILE]]: damaged: variant [[INDEX]] fails its checksum

#include <stdio.h>
#include <unistd.h>

const char *word(void);

#ifdef LIBRARY
const char *word(void) { return "sound word."; }
#else
int main(int Argc, char **Argv) {
  if (Argc > 1)
    execv(Argv[1], Argv + 1);
  printf("sound word. %s\n", word());
}
#endif
