//===- PostedCall.cpp - A call in the ring, as if a variant were at it ----===//

#include "runtime/monitor/local/fast/PostedCall.h"
#include "runtime/agent/Codec.h"
#include "runtime/monitor/local/fast/VariantMemory.h"

namespace mvx::monitor {

using namespace agent;
using namespace syscalls;

/// The address of the first byte.
constexpr uint64_t Base = 4096;

PostedCall::PostedCall(const Rule &Applies, Abi Which, const Entry &Posted,
                       std::string_view Bytes)
    : Applies(Applies), Posted(Posted), Bytes(Bytes), Word(wordSize(Which)) {
  std::ranges::copy(Posted.Arguments, Registers.begin());
  for (unsigned I = 0; I != RegisterCount; ++I)
    if ((Applies.Pointers >> I & 1) && Registers[I])
      Registers[I] = addOperand(I);
  Made = decode(Which, allRows()[Applies.Row].number(Which), Registers, *this);
}

size_t PostedCall::read(Remote From, char *To, size_t Size) const {
  uint64_t At = From.Value - Base;
  return At < Space.size() ? Space.copy(To, Size, At) : 0;
}

size_t PostedCall::write(Remote To, std::string_view New) {
  uint64_t At = To.Value - Base;
  return At < Space.size() ? New.copy(&Space[At], Space.size() - At) : 0;
}

/// Returns the address of Size new bytes, which start with Contents.
uint64_t PostedCall::add(std::string_view Contents, uint64_t Size) {
  size_t At = Space.size();
  Space += Contents.substr(0, Size);
  Space.resize(std::min<uint64_t>(At + std::min<uint64_t>(Size, DataSize) + 1,
                                  2 * DataSize));
  return Base + At;
}

/// Count becomes that of the elements which Input has, if those are fewer.
uint64_t PostedCall::addVector(std::string_view Input, uint64_t &Count,
                               bool IsRead) {
  std::string Elements;
  uint64_t Most = std::exchange(Count, 0);
  for (; Count != Most && Input.size() >= 2 * Word; ++Count) {
    uint64_t Size = loadUnsigned(Input, Word, Word);
    Input.remove_prefix(2 * Word);
    std::string_view Data = Input.substr(0, IsRead ? Size : 0);
    Input.remove_prefix(Data.size());
    Elements += arch::encode(add(Data, Size), Word) + arch::encode(Size, Word);
  }
  return add(Elements, Elements.size());
}

/// Codec::pointer says what stands in a pointer's place.
uint64_t PostedCall::addOperand(unsigned Index) {
  const Operand &Next = Applies.Operands[Index];
  std::string_view Input = Bytes.substr(0, Posted.InputSize);
  uint64_t Mark = Registers[Index] - 1, Count = Posted.Arguments[Next.From];
  std::string_view Own = Input.substr(std::min(Mark, Input.size()));
  if (Next.What == Form::Path)
    return add(Own, std::min(Own.find('\0'), Own.size()));
  if (Next.What == Form::Vector)
    return addVector(Own, Count, Next.IsRead);
  if (Next.What != Form::Message)
    return add(Next.IsRead ? Own : "", Next.Count == Amount::One ? Next.Size
                                       : Next.Count == Amount::Pointer
                                           ? Mark * Next.Size
                                           : Count * Next.Size);

  bool HasName = Input.starts_with('\1');
  Input.remove_prefix(!Input.empty());
  std::string_view Name = Input.substr(0, Next.IsRead ? Mark : 0);
  Count = MaxVectorSize;
  uint64_t Vector = addVector(Input.substr(Name.size()), Count, Next.IsRead);
  std::string Header;
  for (uint64_t Field : {HasName ? add(Name, Mark) : 0, Mark, Vector, Count})
    Header += arch::encode(Field, Word);
  return add(Header, MessageHeader::Words * Word);
}

Reply PostedCall::reply() {
  VariantMemory Own(*this, Made.CallAbi);
  Codec Data(Own, Applies, Registers.data());
  // Comparing only finds where the output starts.
  if (Data.measure() && Data.size() + Data.room() <= Bytes.size() &&
      Data.matches(Posted, const_cast<char *>(Bytes.data())))
    Data.take(Posted);
  return gatherReply(Made, *this, Posted.Result);
}

} // namespace mvx::monitor
