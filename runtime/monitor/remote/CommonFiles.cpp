//===- CommonFiles.cpp - Bytes that a deputy can read for itself ----------===//

#include "runtime/monitor/remote/CommonFiles.h"
#include "runtime/monitor/link/Blocks.h"
#include "runtime/monitor/remote/Dialogue.h"

#include <filesystem>

namespace mvx::monitor {

using namespace link;
namespace fs = std::filesystem;

/// Fewer bytes are sent sooner than they are read.
constexpr size_t SmallestPiece = 256;

void CommonFiles::compareFile(const std::string &Path, Dialogue &Line) {
  std::error_code Ignored;
  if (!fs::is_regular_file(Path, Ignored))
    return;
  uint64_t Size = fs::file_size(Path, Ignored);
  if (Size < SmallestPiece)
    return;
  std::vector<uint64_t> Sums =
      sumBlocks(openToRead(Path), Seed, [&] { Line.exchange(); });
  if (!Line.ask(HasFile, Seed, Path, {Size, digestOf(Sums)}))
    return;
  ++Count;
  for (size_t I = 0; I != Sums.size(); ++I)
    Blocks.try_emplace(Sums[I], Place{Count, I * BlockSize});
}

void CommonFiles::compare(const std::string &Path, Dialogue &Line) {
  compareFile(Path, Line);
  std::error_code Ignored;
  for (fs::recursive_directory_iterator
           Next(Path, fs::directory_options::skip_permission_denied, Ignored),
       End;
       Next != End; Next.increment(Ignored))
    compareFile(Next->path(), Line);
}

std::pair<Runs, std::string> CommonFiles::split(std::string_view Bytes) const {
  Runs Pieces;
  std::string Literals;
  while (!isEmpty() && Bytes.size() >= SmallestPiece) {
    std::string_view Block = Bytes.substr(0, BlockSize);
    Run Next{0, uint32_t(Block.size()), 0, checksum(Block, Seed)};
    if (auto Found = Blocks.find(Next.Checksum); Found != Blocks.end())
      std::tie(Next.File, Next.Offset) =
          std::tie(Found->second.File, Found->second.Offset);
    else
      Literals += Block;
    Pieces.push_back(Next);
    Bytes.remove_prefix(Block.size());
  }
  return {std::move(Pieces), std::move(Literals += Bytes)};
}

} // namespace mvx::monitor
