add_library(mvx-monitor STATIC
  Atomic.cpp AtomicSearch.cpp Binary.cpp BufferCheck.cpp CallSites.cpp
  CallTimeout.cpp Console.cpp Cookies.cpp DescriptorHints.cpp Divert.cpp
  Epilogue.cpp EventData.cpp Exec.cpp FastPath.cpp Filter.cpp Follower.cpp
  ForcedSignals.cpp Glance.cpp Group.cpp Guard.cpp Handover.cpp Hooks.cpp
  Host.cpp Image.cpp Incident.cpp Injection.cpp Launch.cpp LayoutPlacer.cpp
  LayoutSpace.cpp LayoutStart.cpp Lineup.cpp Loading.cpp LockDelegation.cpp
  Lone.cpp Options.cpp OwnCalls.cpp Policy.cpp Preload.cpp PrivateInput.cpp
  Privileges.cpp ProcFs.cpp Processes.cpp Program.cpp Relatives.cpp
  Remainder.cpp Replicate.cpp Report.cpp ReportFile.cpp Rules.cpp Seating.cpp
  Session.cpp Shared.cpp SharedAtomics.cpp SharedCalls.cpp SharedFilter.cpp
  SharedGroup.cpp SharedIndex.cpp SharedMirror.cpp SharedObject.cpp
  SharedRegions.cpp SharedReport.cpp SignalPace.cpp Signals.cpp Slot.cpp
  Snapshots.cpp Start.cpp Supervisor.cpp Support.cpp Symbolize.cpp TimeLimit.cpp
  Tracee.cpp Tripwires.cpp Variant.cpp Waiter.cpp)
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
