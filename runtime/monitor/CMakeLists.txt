add_library(mvx-monitor STATIC
  BufferCheck.cpp Divert.cpp
  LayoutPlacer.cpp LayoutSpace.cpp LayoutStart.cpp
  CallSites.cpp EventData.cpp FastPath.cpp Handover.cpp Rules.cpp
  Exec.cpp Follower.cpp Processes.cpp Session.cpp Slot.cpp Waiter.cpp
  Host.cpp Lone.cpp Privileges.cpp Relatives.cpp
  Incident.cpp Policy.cpp ReportFile.cpp Supervisor.cpp
  Binary.cpp Console.cpp Cookies.cpp Filter.cpp Group.cpp Launch.cpp Options.cpp
  OwnCalls.cpp ProcFs.cpp Program.cpp Replicate.cpp Report.cpp Signals.cpp
  Guard.cpp Shared.cpp SharedCalls.cpp SharedFilter.cpp SharedGroup.cpp SharedMirror.cpp
  Atomic.cpp AtomicSearch.cpp Epilogue.cpp SharedAtomics.cpp SharedIndex.cpp
  Tripwires.cpp
  SharedObject.cpp SharedRegions.cpp SharedReport.cpp
  Glance.cpp Image.cpp Injection.cpp Lineup.cpp Loading.cpp Preload.cpp
  PrivateInput.cpp Seating.cpp Snapshots.cpp Start.cpp Support.cpp Symbolize.cpp
  LockDelegation.cpp
  ForcedSignals.cpp
  CallTimeout.cpp DescriptorHints.cpp ForcedSignals.cpp Remainder.cpp SignalPace.cpp
  TimeLimit.cpp Tracee.cpp Variant.cpp)
target_link_libraries(mvx-monitor PUBLIC mvx-syscalls mvx-container)
target_link_libraries(mvx-monitor PRIVATE mvx-order-images mvx-zydis)
target_compile_definitions(mvx-monitor PRIVATE
  MVX_LLVM_MAJOR="${MVX_LLVM_MAJOR}")

set(agent "${CMAKE_CURRENT_BINARY_DIR}/../agent")
add_dependencies(mvx-monitor mvx-agent)
set_source_files_properties(FastPath.cpp PROPERTIES
  COMPILE_DEFINITIONS MVX_AGENT_FOLDER="${agent}"
  OBJECT_DEPENDS "${agent}/agent-64.bin;${agent}/agent-32.bin")

# Every program that mvx-cc links carries a copy, so it is small and needs
# nothing from the machine that it runs on.
add_executable(mvx-launcher Launcher.cpp)
target_link_libraries(mvx-launcher PRIVATE mvx-monitor mvx-container-slot)
target_link_options(mvx-launcher PRIVATE -static -s)
set_target_properties(mvx-launcher PROPERTIES
  OUTPUT_NAME launcher RUNTIME_OUTPUT_DIRECTORY "${MVX_LIB_DIR}")
