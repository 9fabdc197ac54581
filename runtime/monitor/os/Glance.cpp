//===- Glance.cpp - What a file is, from a few of its bytes ---------------===//

#include "runtime/monitor/os/Glance.h"
#include "runtime/abi/container.h"
#include "runtime/container/Bytes.h"
#include "runtime/container/ElfFile.h"

#include <elf.h>
#include <unistd.h>

namespace mvx::monitor {

using container::load;

std::string readAt(const Descriptor &File, uint64_t Offset, size_t Size) {
  std::string Bytes(Size, '\0');
  std::ignore = pread(File.get(), Bytes.data(), Size, Offset);
  return Bytes;
}

bool isReadable(const Descriptor &File) {
  char Byte;
  return pread(File.get(), &Byte, 1, 0) == 1;
}

bool isScript(const Descriptor &File) { return readAt(File, 0, 2) == "#!"; }

template <typename Ehdr, typename Shdr>
static bool mayNameContainer(const Descriptor &File, std::string_view Start) {
  constexpr uint64_t MostNameBytes = 64 << 10;
  auto Header = load<Ehdr>(Start, 0);
  if (!Header.e_shoff)
    return false;
  if (Header.e_shstrndx == SHN_XINDEX)
    return true;
  uint64_t At = Header.e_shoff + Header.e_shstrndx * sizeof(Shdr);
  auto Names = load<Shdr>(readAt(File, At, sizeof(Shdr)), 0);
  return Names.sh_size > MostNameBytes ||
         readAt(File, Names.sh_offset, Names.sh_size)
                 .find(abi::ContainerSection) != std::string::npos;
}

bool mayHaveContainer(const Descriptor &File) {
  std::string Start = readAt(File, 0, sizeof(Elf64_Ehdr));
  if (!container::ElfFile::hasMagic(Start))
    return false;
  return Start[EI_CLASS] == ELFCLASS64
             ? mayNameContainer<Elf64_Ehdr, Elf64_Shdr>(File, Start)
             : mayNameContainer<Elf32_Ehdr, Elf32_Shdr>(File, Start);
}

} // namespace mvx::monitor
