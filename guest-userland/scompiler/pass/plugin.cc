// SPDX-License-Identifier: MIT
// The order of the stages. Clang only checks that each file's shreds pair. LLD, which sees the
// whole program, runs shred-check, then the optimiser, then shred-harden.
#include "addresses.h"
#include "closure.h"
#include "constants.h"
#include "flows.h"
#include "gates.h"
#include "guards.h"
#include "harden.h"
#include "large_locals.h"
#include "library.h"
#include "marks.h"
#include "outline.h"
#include "placement.h"
#include "sensitive.h"
#include "shape.h"

namespace shreds {
namespace {

auto definitions(Module &module) {
  return make_filter_range(module, [](Function &each) { return !each.isDeclaration(); });
}

void compile(Module &module, Report &report) {
  read_annotations(module, report);
  check_pairs(module, report);
  for (Function &function : definitions(module)) promote(function);
}

void confine_shreds(Module &module, Report &report) {
  link_library(module);
  PointsTo points_to(module.getDataLayout());
  std::vector<Function *> functions = copy_reachable_code(module, points_to, report);
  if (report.failed()) return;
  DenseSet<Value *> secret = check_flows(functions, points_to, report);
  drop_wiped_marks(module);
  if (!is_baseline()) guard_copies(functions, secret);
  fit_stack(functions);
  note_places(functions);
  wrap_regions(module);
  keep_runtime(module);
}

void check(Module &module, Report &report) {
  outline_shreds(module, report);
  if (!report.failed()) make_automatic_shreds(module, report);
  if (!report.failed()) outline_shreds(module, report);
  if (!report.failed()) check_sensitive_locals(module, report);
  if (!report.failed() && !calls_in(module, kRun).empty()) confine_shreds(module, report);
  if (report.failed()) return;

  drop_wiped_marks(module);
  for (Function &function : definitions(module)) {
    if (!is_inside(function)) resolve_builtins(function, false);
  }
}

void finish(Module &module, Report &report) {
  place_by_heat(module);
  make_gates(module, report);
  harden(module, report);
  move_constants_out_of_code(module);
  // Without -g, lines were kept only for the messages.
  if (module.debug_compile_units().empty()) StripDebugInfo(module);
}

struct Stage : PassInfoMixin<Stage> {
  void (*work)(Module &, Report &);

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    Report report;
    work(module, report);
    report.conclude(module);
    // Debian's LLVM does not look, and would make wrong code of a mistake of ours.
    if (verifyModule(module, &errs())) report_fatal_error("shred-cc is at fault");
    return PreservedAnalyses::none();
  }
  static bool isRequired() { return true; }
};

void register_stages(PassBuilder &builder) {
  // Only the linker asks for stages by name.
  static bool is_linking = false;
  builder.registerPipelineParsingCallback(
      [](StringRef name, ModulePassManager &passes, ArrayRef<PassBuilder::PipelineElement>) {
        auto *work = name == "shred-check" ? check : name == "shred-harden" ? finish : nullptr;
        if (work) passes.addPass(Stage{{}, work});
        is_linking = true;
        return work != nullptr;
      });
  builder.registerPipelineStartEPCallback([](ModulePassManager &passes, OptimizationLevel) {
    if (!is_linking) passes.addPass(Stage{{}, compile});
  });
  register_loop_versions(builder);
  // The checks must see the program as it was written, so optimisation waits for the link.
  builder.getPassInstrumentationCallbacks()->registerShouldRunOptionalPassCallback(
      [](StringRef, Any) { return is_linking; });
}

}  // namespace
}  // namespace shreds

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "shreds", "1", shreds::register_stages};
}
