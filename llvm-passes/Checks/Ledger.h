//===- Ledger.h - Which checks a variant holds ----------------------------===//
//
// Each variant of each object lists its functions in the section .mvx.checks,
// which is never loaded. The linker joins these pages in the order in which it
// reads the objects, so a program's ledger also tells which copy of a merged
// function (an inline function, a template, a weak symbol) the linker chose.
//
//   mvx-checks 1 asan 0 3 5f0c19e2a3b4d671 src/a.c
//   unique 12 4 90210 310 sum
//   merged 2 1 0 10 _Z3maxIiET_S0_S0_
//
// The first line holds the format's version, the sanitizer, the variant's
// number and the count of that sanitizer's variants, a hash of the whole deal,
// and the source file. The others hold a function's checks, how many of them
// this variant kept, their measured and their estimated load, and the name.
//
//===----------------------------------------------------------------------===//

#ifndef MVX_CHECKS_LEDGER_H
#define MVX_CHECKS_LEDGER_H

#include "llvm-passes/Checks/Kinds.h"

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace mvx::checks {

constexpr llvm::StringLiteral LedgerSection = ".mvx.checks";

struct LedgerEntry {
  std::string Name;
  /// Whether the linker may choose another object's copy.
  bool Merged = false;
  uint64_t Checks = 0;
  uint64_t Kept = 0;
  /// Instructions that the kept checks executed in training.
  uint64_t MeasuredLoad = 0;
  /// The static estimate of the same, in arbitrary units.
  uint64_t EstimatedLoad = 0;
};

/// One variant of one source file.
struct LedgerPage {
  Sanitizer Tool = Sanitizer::ASan;
  unsigned Variant = 0;
  unsigned Variants = 0;
  /// The same in all variants that were sliced from one compilation.
  uint64_t DealHash = 0;
  std::string Source;
  std::vector<LedgerEntry> Entries;

  std::string print() const;
  /// Assembler directives that put print() into its section.
  std::string printAssembly() const;
};

/// One variant of an object, a library or a program.
struct Ledger {
  std::vector<LedgerPage> Pages;

  static llvm::Expected<Ledger> parse(llvm::StringRef Section);
  /// Finds the pages among the file-level assembly of a module.
  static llvm::Expected<Ledger> parseAssembly(llvm::StringRef Assembly);

  struct Function {
    const LedgerPage *Page;
    const LedgerEntry *Entry;
  };
  /// Every function, without the copies that the linker discarded.
  std::vector<Function> linkedFunctions() const;
};

/// Fails unless the variants of one sanitizer, in order, hold the same copy of
/// every function and keep all of its checks between them.
llvm::Error auditLedgers(llvm::ArrayRef<Ledger> Variants);

} // namespace mvx::checks

#endif
