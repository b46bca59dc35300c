// SPDX-License-Identifier: MIT
#include "hw/attribution.h"

#include <algorithm>

namespace pinfold {
namespace {

// Past these limits the totals of each function stay exact, and only its callers are lost.
constexpr std::size_t kMaxNodes = 200'000, kMaxFrames = 4096;
constexpr std::uint32_t kMaxDepth = 128;

}  // namespace

Attribution::Attribution(Machine& machine) : nodes_{{kRoot, kNoFunction, 0}} {
  for (Core& core : machine.cores()) {
    core.report_fetches_to(*this);
    cores_.push_back({&core});
  }
  running_ = cores_.data();
  recent_children_.fill({~std::uint64_t{0}, kRoot});
}

void Attribution::start(Cycles now) {
  for (Running& each : cores_) each.settled = each.core->counters();
  started_ = now;
}

void Attribution::stop(Cycles now) {
  for (unsigned core = 0; core < cores_.size(); ++core) {
    settle(cores_[core], cores_[core].thread.node);
    // A sleeping core's clock lags.
    note_wait(core, now, false);
  }
  started_.reset();
}

void Attribution::note_wait(unsigned core, Cycles until, bool spins) {
  if (!started_) return;
  const Running& its = cores_[core];
  const Cycles from = std::max(its.core->clock(), *started_);
  nodes_[spins ? its.thread.node : its.left_at].waited += std::max(until, from) - from;
}

void Attribution::settle(Running& now, std::uint32_t node, unsigned instructions_ahead) {
  if (!started_) return;
  Counters counters = now.core->counters();
  counters.instructions -= instructions_ahead;
  add_difference(nodes_[node].spent, counters, now.settled);
  now.settled = counters;
}

void Attribution::settle_entry() {
  if (const auto entering = std::exchange(entering_, std::nullopt)) {
    settle(*running_, entering->from, entering->instructions);
  }
}

void Attribution::execute_elsewhere(const Block& block) {
  Running& now = *running_;
  const std::uint32_t from = now.thread.node;
  follow(now, block);
  if (!std::exchange(now.took_exception, false) && now.thread.node != from) {
    entering_ = {from, block.instructions};
  }
  now.core->execute(block);
  settle_entry();
}

void Attribution::push(std::vector<Frame>& frames, const Frame& frame) {
  if (frames.size() == kMaxFrames) frames.erase(frames.begin(), frames.begin() + kMaxFrames / 2);
  if (!frames.empty()) frames.back().has_called = true;
  frames.push_back(frame);
}

// If the core returns from an exception, this gives the edge that it had interrupted.
Attribution::Edge Attribution::unwind(std::vector<Frame>& frames, const Edge& edge,
                                      const Block& next) {
  const bool to_user = edge.privileged && !next.privileged;
  if (!to_user && !edge.leaves_exception) return edge;

  const auto taken = std::find_if(frames.rbegin(), frames.rend(), [&](const Frame& frame) {
    return frame.is_exception && !(to_user && frame.edge.privileged);
  });
  if (taken == frames.rend()) {
    if (to_user) frames.clear();
    return {};
  }
  if (!to_user && !(taken->edge.privileged && taken->has_called)) return {};
  const Edge interrupted = taken->edge;
  frames.erase(std::prev(taken.base()), frames.end());
  return interrupted;
}

void Attribution::follow(Running& now, const Block& next) {
  auto& [node, frames] = now.thread;
  const std::size_t depth = frames.size();
  const Edge edge = unwind(frames, now.edge, next);
  const auto parent = [&] { return frames.empty() ? kRoot : frames.back().node; };

  const auto return_to = [&](auto&& is_its_call) {
    const auto call = std::find_if(frames.rbegin(), frames.rend(), [&](const Frame& frame) {
      return frame.is_exception || is_its_call(frame.edge);
    });
    if (call == frames.rend() || call->is_exception) return false;
    frames.erase(std::prev(call.base()), frames.end());
    return true;
  };

  if (edge.branch == Branch::Return || edge.branch == Branch::IndirectJump) {
    const bool returned = edge.branch == Branch::Return &&
                          return_to([&](const Edge& call) { return call.end == next.start; });
    // longjmp() and a C++ exception land elsewhere in a caller.
    if (!returned && !next.begins_function && next.function != edge.function) {
      return_to([&](const Edge& call) { return call.function == next.function; });
    }
  } else if (is_call(edge.branch) && next.start != edge.end) {
    const bool was_interrupted = frames.size() < depth;
    push(frames, {was_interrupted ? child(parent(), edge.function) : node, edge});
  }
  node = child(parent(), next.function);
  now.function = next.function;
  now.edge = Edge(next);
}

std::uint32_t Attribution::child(std::uint32_t parent, std::uint32_t function) {
  const std::uint64_t key = std::uint64_t{parent} << 32 | function;
  auto& [recent_key, recent] = recent_children_[signature_of(Virt{key}) % recent_children_.size()];
  if (recent_key == key) return recent;

  std::uint32_t found = nodes_.size();
  if (const auto known = children_.find(key); known != children_.end()) {
    found = known->second;
  } else if (nodes_[parent].function == function) {
    // A function that calls itself appears once.
    found = parent;
  } else if (nodes_[parent].depth == kMaxDepth) {
    found = child(nodes_[parent].parent, function);
  } else if (nodes_.size() >= kMaxNodes && parent != kRoot) {
    found = child(kRoot, function);
  } else {
    nodes_.push_back({parent, function, nodes_[parent].depth + 1});
    children_[key] = found;
  }
  recent_key = key;
  return recent = found;
}

void Attribution::note_exception() {
  Running& now = *running_;
  if (std::exchange(now.took_exception, true)) return;
  settle(now, now.thread.node);
  push(now.thread.frames, {now.thread.node, now.edge, true});
  now.function = kNoFunction;
  now.edge = {};
}

void Attribution::note_thread_switch(std::uint64_t from, std::uint64_t to) {
  Running& now = *running_;
  const std::uint32_t function = now.function;
  settle(now, now.left_at = now.thread.node);
  if (!std::exchange(now.is_dead, false)) sleeping_[from] = std::move(now.thread);
  auto woken = sleeping_.extract(to);
  now.thread = woken ? std::move(woken.mapped()) : Thread{child(kRoot, function), {}};
}

void Attribution::note_new_program() {
  auto& frames = running_->thread.frames;
  const auto call = std::ranges::find(frames, true, &Frame::is_exception);
  if (call == frames.end()) return;
  call->edge = {};
  frames.erase(frames.begin(), call);
}

}  // namespace pinfold
