//===- Pipeline.cpp - Fits the upward frames into LLVM's code generator ---===//

#include "llvm-passes/ReverseStack/Crossing.h"
#include "llvm-passes/ReverseStack/Diagnostics.h"
#include "llvm-passes/ReverseStack/Frame.h"
#include "llvm-passes/ReverseStack/Passes.h"
#include "llvm-passes/ReverseStack/StackTracker.h"
#include "llvm-passes/ReverseStack/UnwindTables.h"
#include "llvm-passes/X86/Machine.h"
#include "runtime/abi/plugin.h"
#include "runtime/abi/upward.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/StackProtector.h"
#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace mvx {

static cl::opt<bool>
    ReverseStack("mvx-reverse-stack",
                 cl::desc("Generate code whose stack grows upward"));

static cl::opt<bool>
    Crossing("mvx-system-libc",
             cl::desc("Let upward code and prebuilt code call each other"));

bool reverseStackRequested() {
  return ReverseStack || std::getenv(MVX_UPWARD_LINK_VARIABLE);
}

bool crossingRequested() {
  return Crossing ||
         StringRef(std::getenv(MVX_UPWARD_LINK_VARIABLE)) == "system";
}

/// When stock code pushes in a function without a frame pointer, it records
/// that debuggers must find variables from the call frame's address, at a
/// distance that is right only in a downward frame. SP itself serves us better,
/// since it is parked at every call. A patch point makes the target believe in
/// a frame pointer, and upward functions have no real ones.
static void feignFramePointer(MachineFunction &MF) {
  MF.getFrameInfo().setHasPatchPoint(true);
}

static void stopFeigning(MachineFunction &MF) {
  MF.getFrameInfo().setHasPatchPoint(false);
}

static void settlePseudos(MachineFunction &MF) {
  const x86::Machine &X86 = x86::Machine::of(MF);
  feignFramePointer(MF);
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &MI : make_early_inc_range(Block))
      if (X86.loadsImmediateThroughStack(MI))
        MF.getSubtarget().getInstrInfo()->expandPostRAPseudo(MI);
      else if (X86.rebasesArguments(MI))
        refuse(MF.getFunction(),
               "inline assembly that takes the base pointer (rbx, or esi on "
               "i386) in a function that has alloca or a variable-length "
               "array and is also variadic or has over-aligned locals");
  stopFeigning(MF);
}

static void warnOfLargeFrame(const MachineFunction &MF) {
  const Function &F = MF.getFunction();
  uint64_t Size = MF.getFrameInfo().getStackSize();
  uint64_t Limit = F.getFnAttributeAsParsedInteger("warn-stack-size", Size);
  if (Size > Limit)
    F.getContext().diagnose(DiagnosticInfoStackSize(F, Size, Limit));
}

/// Stock code pushes FP around inline assembly that takes it, which is sound
/// below a parked SP. It flags that as frame code, a name we keep for ours.
static void saveFPAroundAssembly(MachineFunction &MF) {
  MF.getSubtarget().getFrameLowering()->spillFPBP(MF);
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &MI : Block)
      MI.clearFlags(MachineInstr::FrameSetup | MachineInstr::FrameDestroy);
}

static void buildFrame(MachineFunction &MF) {
  if (MF.getFunction().hasFnAttribute(Attribute::Naked))
    return;
  saveFPAroundAssembly(MF);
  MF.getFrameInfo().computeMaxCallFrameSize(MF);
  if (crossingRequested())
    noteIncomingArguments(MF);
  Frame Plan = planFrame(MF);
  insertPrologueAndEpilogues(MF, Plan);
  resolveFrameReferences(MF, Plan);
  settlePseudos(MF);
  warnOfLargeFrame(MF);
}

static void markWideCalls(MachineFunction &MF) {
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &MI : Block) {
      if (!MI.isCall())
        continue;
      if (int64_t Size = CallNote::of(MI).Size; Size > MVX_NARROW_CALL_SIZE) {
        auto [Before, After] = StringRef(MVX_STRING(MVX_WIDE_CALL(?))).split('?');
        auto [Between, End] = After.split('?');
        x86::Emitter(Block, std::next(MI.getIterator()), MI.getDebugLoc())
            .assembly(Before + Twine(Size) + Between + Twine(Size) + End);
      }
      CallNote::removeFrom(MI);
    }
}

/// Lets the link tell this function from others that `ld -r` puts beside it.
static void markCode(MachineFunction &MF) {
  auto IsCode = [](const MachineInstr &MI) { return !MI.isMetaInstruction(); };
  bool Marked = false;
  for (MachineBasicBlock &Block : MF) {
    Marked &= !Block.isBeginSection();
    if (Marked || none_of(Block, IsCode))
      continue;
    x86::Emitter(Block, Block.begin(), DebugLoc())
        .assembly(".reloc ., BFD_RELOC_NONE, " MVX_STRING(MVX_UPWARD_SYMBOL));
    Marked = true;
  }
}

static void finishFunction(MachineFunction &MF) {
  if (MF.getFunction().hasFnAttribute(Attribute::Naked))
    return;
  // Left to the printer, it would get the stock frame's debug information.
  for (MachineBasicBlock &Block : MF)
    for (MachineInstr &MI : make_early_inc_range(Block))
      x86::Machine::of(MF).expandReadPC(MI);
  if (crossingRequested())
    resumeAtLandings(MF);
  StackTracker Tracker(MF);
  if (Tracker.verify())
    writeUnwindTables(MF, Tracker);
  if (crossingRequested()) {
    routeCalls(MF);
    addDownwardEntry(MF);
  }
  markWideCalls(MF);
}

namespace {

/// A function on machine code, as a pass.
template <void (&Run)(MachineFunction &)>
class MachineStep : public MachineFunctionPass {
public:
  explicit MachineStep(StringRef Name) : MachineFunctionPass(ID), Name(Name) {}

  StringRef getPassName() const override { return Name; }

  void getAnalysisUsage(AnalysisUsage &Usage) const override {
    Usage.setPreservesAll();
    MachineFunctionPass::getAnalysisUsage(Usage);
  }

  bool runOnMachineFunction(MachineFunction &MF) override {
    Run(MF);
    return true;
  }

private:
  static inline char ID;
  StringRef Name;
};

} // namespace

void addReverseStackPasses(TargetMachine &TM, TargetPassConfig &Config) {
  const Triple &Target = TM.getTargetTriple();
  if (!Target.isX86() || Target.isX32() || !Target.isOSLinux())
    reportFatalUsageError(Twine(refusal("the target " + Target.str())));
  bool Optimising = Config.getOptLevel() != CodeGenOptLevel::None;

  Config.insertPass(&StackProtector::ID, createPrepareFunctions(TM));
  if (Optimising) {
    Config.insertPass(x86::passBeforePushArguments(),
                      new MachineStep<feignFramePointer>("mvx: before pushes"));
    Config.insertPass(x86::pushArgumentsPass(),
                      new MachineStep<stopFeigning>("mvx: after pushes"));
  }
  Config.disablePass(&PrologEpilogCodeInserterID);
  Config.insertPass(Optimising ? &ShrinkWrapID : &FixupStatepointCallerSavedID,
                    new MachineStep<buildFrame>("mvx: build upward frames"));
  Config.insertPass(&UnpackMachineBundlesID,
                    new MachineStep<finishFunction>("mvx: verify upward SP"));
  if (crossingRequested())
    Config.insertPass(&FinalizeISelID, new MachineStep<freeRegistersForSetjmp>(
                                           "mvx: free registers for setjmp"));
  else
    Config.insertPass(&UnpackMachineBundlesID,
                      new MachineStep<markCode>("mvx: mark upward code"));
}

} // namespace mvx
