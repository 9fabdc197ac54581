//===- Main.cpp - The deputy as a program that is sent to a host ----------===//
//
//     deputy FOLDER           serves on standard input and output
//     deputy --check DIGEST   succeeds if this file is whole
//
//===----------------------------------------------------------------------===//

#include "runtime/deputy/Deputy.h"
#include "runtime/monitor/link/Messages.h"

#include <unistd.h>

using namespace mvx::monitor;

int main(int Argc, char **Argv) {
  if (Argc == 3 && Argv[1] == std::string_view("--check")) {
    MappedFile Own(openToRead("/proc/self/exe"));
    return link::Digest::of(Own.bytes()).text() != Argv[2];
  }
  if (Argc != 2)
    fail("this program is for mvx-run --remote to start");
  writeAll(STDOUT_FILENO,
           std::string(link::Greeting).append(link::Version) + '\n');
  mvx::deputy::serve(aboveStandard(Descriptor(STDIN_FILENO)),
                     aboveStandard(Descriptor(STDOUT_FILENO)), Argv[1]);
}
