//===- Train.cpp - Makes a program count its checks -----------------------===//

#include "llvm-passes/Checks/Train.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace mvx::checks {

static GlobalVariable *addGlobal(Module &M, Constant *Value, StringRef Name) {
  auto *G = new GlobalVariable(M, Value->getType(), /*isConstant=*/false,
                               GlobalValue::PrivateLinkage, Value, Name);
  G->setAlignment(Align(8));
  return G;
}

void Trainer::addCounters(const FunctionKey &Key, ArrayRef<Check> Checks,
                          ArrayRef<CheckShape> Shapes) {
  std::vector<Instruction *> RunStarts;
  for (auto [C, Shape] : zip(Checks, Shapes))
    if (Shape.Run == RunStarts.size())
      RunStarts.push_back(C.Sink ? C.Head->getTerminator() : C.At);

  IRBuilder<> B(M.getContext());
  auto *Type = ArrayType::get(B.getInt64Ty(), RunStarts.size());
  GlobalVariable *Counts =
      addGlobal(M, Constant::getNullValue(Type), "mvx.counts");
  for (auto [Run, Start] : enumerate(RunStarts)) {
    B.SetInsertPoint(Start);
    B.CreateAtomicRMW(AtomicRMWInst::Add,
                      B.CreateConstInBoundsGEP2_32(Type, Counts, 0, Run),
                      B.getInt64(1), Align(8), AtomicOrdering::Monotonic);
  }

  // A struct MvxProfiledFunction.
  Functions.push_back(ConstantStruct::getAnon(
      {B.CreateGlobalString(functionLine(Key), "mvx.function", 0, &M),
       B.CreateGlobalString(checksLine(Shapes), "mvx.checks", 0, &M), Counts,
       B.getInt32(RunStarts.size())}));
}

/// Destructors write the profile, and these calls skip them.
void Trainer::flushBeforeAbruptExits() {
  for (StringRef Name :
       {"_exit", "_Exit", "quick_exit", "daemon", "execl", "execle", "execlp",
        "execv", "execve", "execveat", "execvp", "execvpe", "fexecve"}) {
    Function *Exit = M.getFunction(Name);
    if (!Exit)
      continue;
    for (User *U : Exit->users()) {
      auto *Call = dyn_cast<CallBase>(U);
      if (!Call || Call->getCalledFunction() != Exit)
        continue;
      IRBuilder<> B(Call);
      B.CreateCall(M.getOrInsertFunction("__mvx_profile_flush", B.getVoidTy()));
    }
  }
}

void Trainer::finish() {
  flushBeforeAbruptExits();

  // What was inferred about memory no longer holds with the counters.
  for (Function &F : M)
    if (!F.isDeclaration())
      F.removeFnAttr(Attribute::Memory);

  IRBuilder<> B(M.getContext());
  // A file without checks writes a record too, so that there is always a
  // profile.
  Type *Element = Functions.empty() ? B.getPtrTy() : Functions[0]->getType();
  Constant *Table =
      ConstantArray::get(ArrayType::get(Element, Functions.size()), Functions);
  // A struct MvxProfiledFile.
  GlobalVariable *File = addGlobal(
      M,
      ConstantStruct::getAnon({Constant::getNullValue(B.getPtrTy()),
                               addGlobal(M, Table, "mvx.functions"),
                               B.getInt32(Functions.size()), B.getInt32(0)}),
      "mvx.file");

  auto CreateCaller = [&](StringRef Callee) {
    Function *F = Function::createWithDefaultAttr(
        FunctionType::get(B.getVoidTy(), /*isVarArg=*/false),
        GlobalValue::InternalLinkage, 0, "mvx.call" + Callee, &M);
    B.SetInsertPoint(BasicBlock::Create(M.getContext(), "", F));
    B.CreateCall(M.getOrInsertFunction(Callee, B.getVoidTy(), B.getPtrTy()),
                 File);
    B.CreateRetVoid();
    return F;
  };
  // After the sanitizer has started, and around all of the program's own.
  constexpr int Priority = 2;
  appendToGlobalCtors(M, CreateCaller("__mvx_profile_add"), Priority);
  appendToGlobalDtors(M, CreateCaller("__mvx_profile_remove"), Priority);
}

} // namespace mvx::checks
