// SPDX-License-Identifier: MIT
#include "flows.h"

#include "copies.h"

namespace shreds {
namespace {

// That a function passes on to its callers. The rest are still checked when they run.
constexpr size_t kMaxOpenFlows = 64;

// A copy, with its ends named as some caller of the copying function sees them.
struct Flow {
  Instruction *at;
  // `from` is an address, an integer parameter that is copied itself, or null for input.
  Value *to, *from;
  bool is_block = false, is_byte = false, is_wiped = false;
  // The calls that lead to `at`, innermost first, and those that the value came back through.
  Remarks calls = {}, reads = {};
  // A caller has its own view of it, with a longer path.
  bool is_passed_on = false;
};

bool is_address(const Value *end) { return end && end->getType()->isPointerTy(); }

bool is_local(const Value *object) {
  return (isa<AllocaInst>(object) || is_call_of(object, kPlainBlock)) &&
         is_inside(*cast<Instruction>(object)->getFunction());
}

bool is_in_pool(const Value *object) {
  return allocates_in_pool(object) ||
         (is_local(object) && cast<Instruction>(object)->hasMetadata(kSensitive));
}

bool is_ordinary(const Value *object) { return !is_local(object) && !allocates_in_pool(object); }

class Flows {
 public:
  Flows(PointsTo &points_to, Report &report) : points_to_(points_to), report_(report) {}

  DenseSet<Value *> run(ArrayRef<Function *> functions) {
    for (Function *function : functions) open_flows(*function);
    find_secret_locals();
    spread(exposed_, [&](const Flow &flow) { return flow.is_block && is_exposed(flow, false); });

    for (const Flow &flow : all_) {
      if (flow.is_passed_on) continue;
      if (is_secret(flow.from) && only(flow.to, is_ordinary)) {
        report_.error(
            flow.at,
            "pool data is copied to ordinary memory. If it may be seen, use shred_export()",
            path_of(flow, secret_));
      } else if (!flow.from && only(flow.to, is_ordinary)) {
        report_.error(flow.at,
                      "input is read into ordinary memory. If it may be seen, read it into a local "
                      "of the shred, and copy it from there with shred_export()",
                      path_of(flow, secret_));
      } else if (only(flow.to, is_in_pool) && is_exposed(flow, true)) {
        report_.warning(flow.at,
                        "this data was in ordinary memory before the pool. If the program wipes it "
                        "there, pass it through shred_wiped()",
                        path_of(flow, exposed_));
      }
    }
    auto locals = make_first_range(secret_);
    return {locals.begin(), locals.end()};
  }

 private:
  // For each, a flow that filled it.
  using Locals = DenseMap<Value *, const Flow *>;

  template <typename Test>
  bool only(Value *pointer, Test test) {
    if (!is_address(pointer)) return false;
    PointsTo::Targets targets = points_to_.of(pointer);
    return targets.known() && all_of(make_first_range(targets.objects), test);
  }

  Value *first_target(Value *pointer) { return points_to_.of(pointer).objects.front().first; }

  bool is_secret(Value *from) {
    return only(from, [&](Value *each) { return is_in_pool(each) || secret_.count(each); });
  }

  // Of single values only bytes count, and not a table's: the rest are sizes and settings.
  bool is_exposed(const Flow &flow, bool constants_too) {
    return !flow.is_wiped && (flow.is_block || flow.is_byte) && only(flow.from, [&](Value *each) {
      auto *variable = dyn_cast<GlobalVariable>(each);
      if (variable && variable->isConstant()) return flow.is_block && constants_too;
      return is_ordinary(each) || exposed_.count(each);
    });
  }

  void spread(Locals &locals, function_ref<bool(const Flow &)> fills) {
    for (size_t before = -1; std::exchange(before, locals.size()) != locals.size();) {
      for (const Flow &flow : all_) {
        if (flow.is_passed_on ||
            !only(flow.to, [&](Value *each) { return is_local(each) && !is_in_pool(each); }) ||
            points_to_.of(flow.to).objects.size() > 1 || !fills(flow)) {
          continue;
        }
        locals.insert({first_target(flow.to), &flow});
      }
    }
  }

  // The calls that lead to the function whose local the flow fills.
  std::vector<const Instruction *> context_of(const Flow &flow) {
    const Function *owner = cast<Instruction>(first_target(flow.to))->getFunction();
    std::vector<const Instruction *> calls;
    for (const Remark &call : flow.calls) {
      if (!calls.empty() || callee_of(call.at) == owner) calls.push_back(call.at);
    }
    return calls;
  }

  // A local that gets pool data from one caller and other data from the next is left to the checks
  // at run time, which tell the calls apart.
  void find_secret_locals() {
    auto fills = [&](const Flow &flow) { return !flow.from || is_secret(flow.from); };
    spread(secret_, fills);

    DenseSet<Value *> mixed;
    for (const Flow &flow : all_) {
      if (flow.is_passed_on || !only(flow.to, is_local)) continue;
      const Flow *filler = secret_.lookup(first_target(flow.to));
      if (filler && filler->at == flow.at && !fills(flow) &&
          context_of(flow) != context_of(*filler)) {
        mixed.insert(first_target(flow.to));
      }
    }
    if (mixed.empty()) return;
    secret_.clear();
    spread(secret_,
           [&](const Flow &flow) { return fills(flow) && !mixed.count(first_target(flow.to)); });
  }

  Remarks path_of(const Flow &last, const Locals &locals) {
    Remarks notes = last.calls;
    SmallPtrSet<const Flow *, 4> seen;
    for (const Flow *flow = &last; flow && flow->from && seen.insert(flow).second;) {
      append_range(notes, flow->reads);
      Value *object = first_target(flow->from);
      if ((flow = locals.lookup(object))) {
        notes.push_back({flow->at, flow->from ? "it was copied to the secure stack here"
                                              : "it was read onto the secure stack here"});
        append_range(notes, flow->calls);
      } else {
        notes.push_back({dyn_cast<Instruction>(object), "the source is allocated here"});
      }
    }
    notes.push_back({dyn_cast<Instruction>(first_target(last.to)), "the target is allocated here"});
    return notes;
  }

  // The one value that a pointer is derived from, also through a function like strchr().
  Value *root_of(Value *pointer, bool *is_wiped = nullptr) {
    for (SmallPtrSet<Value *, 4> seen; is_address(pointer) && seen.insert(pointer).second;) {
      SmallVector<const Value *, 2> roots;
      getUnderlyingObjects(pointer, roots, nullptr, 0);
      erase_if(roots, [](const Value *each) { return isa<ConstantPointerNull>(each); });
      if (roots.size() != 1) break;
      pointer = const_cast<Value *>(roots.front());
      if (is_call_of(pointer, "shred_wiped")) {
        if (is_wiped) *is_wiped = true;
        pointer = cast<CallBase>(pointer)->getArgOperand(0);
      } else if (Argument *parameter = returned_parameter(checked_callee(pointer))) {
        pointer = cast<CallBase>(pointer)->getArgOperand(parameter->getArgNo());
      } else {
        break;
      }
    }
    return pointer;
  }

  Argument *returned_parameter(Function *function) {
    if (!function || !function->getReturnType()->isPointerTy()) return nullptr;
    if (auto [known, is_new] = returned_parameters_.insert({function, nullptr}); !is_new) {
      return known->second;
    }
    std::vector<ReturnInst *> ends = returns_of(*function);
    Value *root = ends.size() == 1 ? root_of(ends.front()->getReturnValue()) : nullptr;
    return returned_parameters_[function] = dyn_cast_or_null<Argument>(root);
  }

  static bool is_parameter(Value *end, const Function &function) {
    return isa_and_nonnull<Argument>(end) && cast<Argument>(end)->getParent() == &function;
  }

  // Gives `flow` each source of the value in turn.
  void trace(Flow flow, Value *value, std::vector<Flow> &found) {
    if (!value || is_address(value)) {
      flow.from = root_of(value, &flow.is_wiped);
      return found.push_back(flow);
    }
    for (Value *source : carried_by(value, Pointers::kNot)) {
      Flow next = flow;
      if (Value *address = address_read_by(source)) {
        next.is_byte = source->getType()->isIntegerTy(8);
        next.reads.push_back({cast<Instruction>(source), "it is read here"});
        trace(next, address, found);
      } else if (isa<Argument>(source)) {
        next.from = source;
        found.push_back(next);
      } else if (auto *call = cast<CallBase>(source); tracing_.insert(call).second) {
        Function &callee = *checked_callee(call);
        for (const Flow &result : results(callee)) {
          next = flow;
          next.is_byte = result.is_byte;
          next.reads.push_back({call, quoted(callee) + " returns it here"});
          append_range(next.reads, result.reads);
          trace(next, seen_by(*call, result.from), found);
        }
        tracing_.erase(call);
      }
    }
  }

  static Value *seen_by(CallBase &call, Value *end) {
    return is_parameter(end, *callee_of(&call))
               ? call.getArgOperand(cast<Argument>(end)->getArgNo())
               : end;
  }

  // Drops repeats, and those with an end that neither the analysis nor a caller can place.
  void prune(std::vector<Flow> &flows, const Function &function) {
    auto is_lost = [&](Value *end) {
      return end && !is_parameter(end, function) && !only(end, [](Value *) { return true; });
    };
    std::set<std::tuple<Value *, Value *, bool, bool>> seen;
    erase_if(flows, [&](const Flow &flow) {
      return is_lost(flow.to) || is_lost(flow.from) ||
             !seen.insert({flow.to, flow.from, flow.is_block, flow.is_wiped}).second;
    });
  }

  // Recursion sees an empty list, here and in open_flows().
  const std::vector<Flow> &results(Function &function) {
    auto [known, is_new] = results_.try_emplace(&function);
    if (!is_new) return known->second;
    std::vector<Flow> found;
    for (ReturnInst *end : returns_of(function)) {
      if (!is_address(end->getReturnValue()))
        trace({end, nullptr, nullptr}, end->getReturnValue(), found);
    }
    prune(found, function);
    return known->second = std::move(found);
  }

  // Those with an end that the caller chooses.
  const std::vector<Flow *> &open_flows(Function &function) {
    auto [known, is_new] = open_flows_.try_emplace(&function);
    if (!is_new) return known->second;

    std::vector<Flow> found;
    for (const Copy &copy : copies_in(function, Pointers::kNot)) {
      bool is_block = copy.kind != Copy::kValue && copy.kind != Copy::kCharacter;
      trace({copy.at, root_of(copy.to), nullptr, is_block}, copy.from, found);
    }
    for (Instruction &each : instructions(function)) {
      Function *callee = checked_callee(&each);
      if (!callee) continue;
      for (Flow *inner : open_flows(*callee)) {
        Flow flow = *inner;
        inner->is_passed_on = true;
        flow.is_passed_on = false;
        flow.calls.push_back({&each, quoted(*callee) + " is called here"});
        flow.to = root_of(seen_by(cast<CallBase>(each), flow.to));
        trace(flow, seen_by(cast<CallBase>(each), flow.from), found);
      }
    }
    prune(found, function);
    std::vector<Flow *> &open = known->second;
    for (const Flow &flow : found) {
      all_.push_back(flow);
      bool is_open = is_parameter(flow.to, function) || is_parameter(flow.from, function);
      if (is_open && open.size() < kMaxOpenFlows) open.push_back(&all_.back());
    }
    return open;
  }

  PointsTo &points_to_;
  Report &report_;
  std::deque<Flow> all_;
  std::map<Function *, std::vector<Flow *>> open_flows_;
  std::map<Function *, std::vector<Flow>> results_;
  DenseMap<Function *, Argument *> returned_parameters_;
  SmallPtrSet<CallBase *, 4> tracing_;
  Locals secret_, exposed_;
};

}  // namespace

DenseSet<Value *> check_flows(ArrayRef<Function *> functions, PointsTo &points_to, Report &report) {
  return Flows(points_to, report).run(functions);
}

}  // namespace shreds
