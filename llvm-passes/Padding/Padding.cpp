//===- Padding.cpp - Zeroes in the padding of local structs ---------------===//
//
//     struct { char Kind; long Value; } Message = {1, 2};
//     write(Pipe, &Message, sizeof(Message));
//
// This sends seven bytes that an earlier frame left, often part of an address,
// and so the variants disagree. The pass clears them when the variable's life
// begins. Members stay uninitialised: sending one of those is a real leak.
//
// It runs after the optimiser, to spare the variables that became registers.
// Its stores get no checks, so the checks remain those of the stock sanitizer.
//
//===----------------------------------------------------------------------===//

#include "llvm-passes/Padding/Padding.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace mvx::padding {

static cl::opt<bool>
    ClearPadding("mvx-clear-padding",
                 cl::desc("Zero the padding of local structs"));

namespace {

/// The gaps in a type, in ascending order.
class Gaps {
public:
  struct Gap {
    uint64_t Offset, Size;
  };
  /// A large array of structs would cost too much, and is left as it is.
  static constexpr size_t Most = 64;

  Gaps(const DataLayout &Layout, Type *Whole) : Layout(Layout) {
    visit(Whole, 0);
    cover(Layout.getTypeAllocSize(Whole), 0);
    if (Found.size() > Most)
      Found.clear();
  }

  SmallVector<Gap> Found;

private:
  void visit(Type *Part, uint64_t Offset) {
    if (auto *Struct = dyn_cast<StructType>(Part)) {
      const StructLayout *Fields = Layout.getStructLayout(Struct);
      for (auto [Index, Field] : enumerate(Struct->elements()))
        visit(Field, Offset + Fields->getElementOffset(Index));
    } else if (auto *Array = dyn_cast<ArrayType>(Part)) {
      visitArray(Array, Offset);
    } else {
      cover(Offset, Layout.getTypeStoreSize(Part));
    }
  }

  void visitArray(ArrayType *Array, uint64_t Offset) {
    Type *Element = Array->getElementType();
    uint64_t Stride = Layout.getTypeAllocSize(Element);
    if (Array->getNumElements() > Most || Gaps(Layout, Element).Found.empty())
      return cover(Offset, Layout.getTypeAllocSize(Array));
    for (uint64_t I = 0; I != Array->getNumElements() && Found.size() <= Most;
         ++I)
      visit(Element, Offset + I * Stride);
  }

  void cover(uint64_t Offset, uint64_t Size) {
    if (Offset > End)
      Found.push_back({End, Offset - End});
    End = Offset + Size;
  }

  const DataLayout &Layout;
  uint64_t End = 0;
};

void clear(AllocaInst &Variable, const Gaps &Padding, Instruction &After) {
  IRBuilder<> Builder(After.getNextNode());
  for (auto [Offset, Size] : Padding.Found)
    while (Size) {
      uint64_t Width = bit_floor(std::min<uint64_t>(Size, 8));
      Builder
          .CreateAlignedStore(Builder.getIntN(8 * Width, 0),
                              Builder.CreateConstInBoundsGEP1_64(
                                  Builder.getInt8Ty(), &Variable, Offset),
                              commonAlignment(Variable.getAlign(), Offset))
          ->setNoSanitizeMetadata();
      Offset += Width;
      Size -= Width;
    }
}

struct PaddingPass : PassInfoMixin<PaddingPass> {
  PreservedAnalyses run(Function &F, FunctionAnalysisManager &) {
    // MSan reports the output of padding, as it does without variants.
    if (F.isDeclaration() || F.hasFnAttribute(Attribute::SanitizeMemory))
      return PreservedAnalyses::all();
    SmallVector<AllocaInst *> Variables;
    for (Instruction &I : F.getEntryBlock())
      if (auto *Variable = dyn_cast<AllocaInst>(&I);
          Variable && !Variable->isArrayAllocation() &&
          Variable->getAllocatedType()->isAggregateType())
        Variables.push_back(Variable);

    for (AllocaInst *Variable : Variables) {
      Gaps Padding(F.getDataLayout(), Variable->getAllocatedType());
      SmallVector<Instruction *> Births;
      for (User *Next : Variable->users())
        if (auto *Mark = dyn_cast<IntrinsicInst>(Next);
            Mark && Mark->getIntrinsicID() == Intrinsic::lifetime_start)
          Births.push_back(Mark);
      if (Births.empty()) {
        Instruction *Last = Variable;
        while (isa<AllocaInst>(Last->getNextNode()))
          Last = Last->getNextNode();
        Births.push_back(Last);
      }
      for (Instruction *Birth : Births)
        clear(*Variable, Padding, *Birth);
    }
    return Variables.empty() ? PreservedAnalyses::all()
                             : PreservedAnalyses::allInSet<CFGAnalyses>();
  }
  static bool isRequired() { return true; }
};

} // namespace

void registerPasses(PassBuilder &Builder) {
  Builder.registerPipelineParsingCallback(
      [](StringRef Name, FunctionPassManager &Passes, auto) {
        if (Name != "mvx-padding")
          return false;
        Passes.addPass(PaddingPass());
        return true;
      });
  Builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel, ThinOrFullLTOPhase) {
        if (ClearPadding)
          Passes.addPass(createModuleToFunctionPassAdaptor(PaddingPass()));
      });
}

} // namespace mvx::padding
