//===- RunPath.cpp - Lets installers edit the variants' run path ----------===//

#include "runtime/container/RunPath.h"

#include <elf.h>

namespace mvx::container {

std::string_view runPathOf(const ElfFile &File) {
  for (int64_t Tag : {DT_RUNPATH, DT_RPATH})
    if (auto Found = File.dynamicStrings(Tag); !Found.empty())
      return Found.front();
  return {};
}

std::optional<Failure> applyRunPath(const ElfFile &Outer, Record &Contents) {
  // A position-independent launcher's dynamic section is its own.
  bool IsProgram = Contents.Manifest.Kind == abi::FileKind::Program;
  if (!Outer.findSection(".dynamic") || (IsProgram && Outer.Type != ET_EXEC))
    return std::nullopt;

  std::string_view Wanted = runPathOf(Outer);
  for (std::string_view &Image : Contents.Images) {
    Result<ElfFile> Inner = ElfFile::parse(Image);
    if (!Inner)
      return Inner.failure();
    std::string_view Linked = runPathOf(*Inner);
    if (Linked == Wanted && &Image == &Contents.Images.front())
      break; // Nobody has edited it.
    if (Linked == Wanted)
      continue;
    if (Wanted.size() > Linked.size())
      return Failure{"its run path was made longer after linking, and the "
                     "variants inside have no room for that"};
    auto Copy = std::make_shared<std::string>(Image);
    char *Place = Copy->data() + (Linked.data() - Image.data());
    Wanted.copy(Place, Wanted.size());
    if (Wanted.size() < Linked.size())
      Place[Wanted.size()] = '\0';
    Image = *Copy;
    Contents.EditedImages.push_back(std::move(Copy));
  }
  return std::nullopt;
}

} // namespace mvx::container
