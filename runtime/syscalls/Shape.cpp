//===- Shape.cpp - The kernel's structures, as strings --------------------===//

#include "runtime/syscalls/Shape.h"

#include <algorithm>
#include <cctype>
#include <map>

namespace mvx::syscalls {

static unsigned sizeOfField(char Code, Abi Which) {
  switch (std::tolower(Code)) {
  case 'b':
  case 'x':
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
    if (Code == '~') {
      std::swap(All.back(), All[All.size() - 2]);
      continue;
    }
    unsigned Width = sizeOfField(Code, Which);
    unsigned Alignment =
        Code == 'k' || Code == 'n' ? 1 : std::min(Width, wordSize(Which));
    MaxAlignment = std::max(MaxAlignment, Alignment);
    PlainBytes &= Code == 'b';
    for (unsigned I = 0; I != std::max(Repeat, 1U); ++I) {
      Field Next{Code, alignTo(Size, Alignment), Width};
      padTo(Next.Offset + (Code == 'x'));
      if (Code == 'x')
        continue;
      Size += Width;
      // A name is too long for one number.
      for (unsigned At = 0; At < Width; At += 8)
        All.push_back({Code, Next.Offset + At, std::min(Width, 8U)});
      if (Code == 'c' || Code == 'k')
        Cookie = Next;
      else if (std::islower(Code))
        Compared.push_back(Next);
    }
    Repeat = 0;
  }
  padTo(alignTo(Size, MaxAlignment));
}

void Shape::padTo(unsigned End) {
  for (; Size != End; ++Size)
    Gaps.push_back(Size);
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

void Shape::unpack(std::string_view Bytes, std::vector<int64_t> &Values,
                   std::string &Padding) const {
  Values.reserve(Values.size() + Bytes.size() / Size * All.size());
  for (; Bytes.size() >= Size; Bytes.remove_prefix(Size)) {
    for (const Field &Next : All)
      Values.push_back(Next.Code == 'l'
                           ? loadSigned(Bytes, Next.Offset, Next.Size)
                           : loadUnsigned(Bytes, Next.Offset, Next.Size));
    for (unsigned Offset : Gaps)
      Padding += Bytes[Offset];
  }
}

std::string Shape::pack(std::span<const int64_t> Values,
                        std::string_view Padding) const {
  // Where the ABIs differ in the number of fields, there is just one structure,
  // and the last fields are spare.
  size_t Count = std::max<size_t>(Values.size() / All.size(), !Values.empty());
  std::string Bytes(Count * Size, '\0');
  bool HasOwnPadding = Padding.size() == Count * Gaps.size();
  for (size_t I = 0, Used = 0; I != Count; ++I) {
    char *Element = &Bytes[I * Size];
    for (size_t J = 0; J != All.size() && Used != Values.size(); ++J)
      std::memcpy(Element + All[J].Offset, &Values[Used++], All[J].Size);
    for (size_t J = 0; HasOwnPadding && J != Gaps.size(); ++J)
      Element[Gaps[J]] = Padding[I * Gaps.size() + J];
  }
  return Bytes;
}

} // namespace mvx::syscalls
