// Code after a label that nothing jumps to stays at -O0, and gets checks. Every
// parser from Bison has such a label.
//
// RUN: mvx-cc --distribute=asan -n 3 -O0 -w %s -o %t && %t
// RUN: mvx-cc --distribute=ubsan -O0 -w %s -o %t && %t

static int table[4];

int main(int argc, char **argv) {
  table[argc] = argc;
  goto done;
dead:
  table[argc + 1] = table[argc] + argv[0][1] + argv[0][2];
  table[argc + 2] = table[argc] * argv[0][3];
done:
  return table[argc] != argc;
}
