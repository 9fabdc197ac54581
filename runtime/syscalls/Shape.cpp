//===- Shape.cpp - The kernel's structures, as strings --------------------===//

#include "runtime/syscalls/Shape.h"

#include <algorithm>
#include <cctype>
#include <map>

namespace mvx::syscalls {

static unsigned sizeOfField(char Code, Abi Which) {
  switch (std::tolower(Code)) {
  case 'b':
    return 1;
  case 'h':
    return 2;
  case 'i':
    return 4;
  case 'q':
  case 'k':
    return 8;
  case 'n':
    return 16;
  default:
    return wordSize(Which);
  }
}

static unsigned alignTo(unsigned Value, unsigned Alignment) {
  return (Value + Alignment - 1) / Alignment * Alignment;
}

Shape::Shape(std::string_view Text, Abi Which) {
  for (auto [Name, Own] : archOf(Which).Structures)
    if (Text == Name)
      Text = Own;
  if (size_t Bar = Text.find('|'); Bar != Text.npos)
    Text = wordSize(Which) == 8 ? Text.substr(0, Bar) : Text.substr(Bar + 1);

  unsigned Repeat = 0, MaxAlignment = 1;
  for (char Code : Text) {
    if (std::isdigit(Code)) {
      Repeat = Repeat * 10 + (Code - '0');
      continue;
    }
    unsigned Width = sizeOfField(Code, Which);
    unsigned Alignment =
        Code == 'k' || Code == 'n' ? 1 : std::min(Width, wordSize(Which));
    MaxAlignment = std::max(MaxAlignment, Alignment);
    PlainBytes &= Code == 'b';
    for (unsigned I = 0; I != std::max(Repeat, 1U); ++I) {
      Field Next{Code, alignTo(Size, Alignment), Width};
      Size = Next.Offset + Width;
      if (Code == 'c' || Code == 'k')
        Cookie = Next;
      else if (std::islower(Code))
        Compared.push_back(Next);
    }
    Repeat = 0;
  }
  Size = alignTo(Size, MaxAlignment);
}

const Shape &Shape::get(const char *Text, Abi Which) {
  static std::map<std::pair<const char *, Abi>, Shape> Parsed;
  return Parsed.try_emplace({Text, Which}, Text, Which).first->second;
}

uint64_t Shape::comparedBytes() const {
  uint64_t Mask = 0;
  unsigned Count = 0;
  for (const Field &Next : Compared)
    for (unsigned I = 0; I != Next.Size; ++I, ++Count)
      Mask |= uint64_t(1) << (Next.Offset + I) % 64;
  return Count == Size || Size > 64 ? UINT64_MAX : Mask;
}

std::vector<int64_t> Shape::values(std::string_view Bytes) const {
  std::vector<int64_t> Values;
  for (; Bytes.size() >= Size; Bytes.remove_prefix(Size))
    for (const Field &Next : Compared) {
      if (Next.Code != 'n') {
        Values.push_back(loadSigned(Bytes, Next.Offset, Next.Size));
        continue;
      }
      std::string_view Name = Bytes.substr(Next.Offset, Next.Size);
      Name = Name.substr(0, Name.find('\0'));
      Values.push_back(loadSigned(Name, 0, 8));
      Values.push_back(loadSigned(Name, 8, 8));
    }
  return Values;
}

} // namespace mvx::syscalls
