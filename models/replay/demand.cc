// SPDX-License-Identifier: MIT
#include "replay/demand.h"

#include <algorithm>
#include <utility>

#include "replay/refusal.h"

namespace pinfold::replay {
namespace {

// Pools with a number below this are found without hashing.
constexpr int kSmallNumbers = 1 << 16;

bool has(const Layout& layout, Column column) { return std::ranges::count(layout.columns, column); }

[[noreturn, gnu::noinline]] void refuse_value(const Row& row, Column column, int highest) {
  const std::string name(kColumnNames[column]);
  if (row.values[column] == kEmpty) throw Refusal(row.line, "has no " + name);
  throw Refusal(row.line, name + " is " + std::to_string(row.values[column]) +
                              ", and the limit is " + std::to_string(highest));
}

int required(const Row& row, Column column, int highest = INT32_MAX) {
  if (unsigned(row.values[column]) > unsigned(highest)) refuse_value(row, column, highest);
  return row.values[column];
}

}  // namespace

Demand::Demand(std::istream& in, const Layout& layout)
    : rows_(in, layout),
      recorded_(has(layout, kEvent)),
      has_processes_(has(layout, kProcess)),
      has_pages_(has(layout, kPages)),
      cores_(recorded_ ? kMaxCores : 0) {}

[[gnu::flatten]] std::span<const Step> Demand::next(std::span<Step> room) {
  Row row;
  // A row makes at most two steps.
  for (out_ = room.data(); out_ < &room.back() && rows_.next(row); ++events_) {
    recorded_ ? add_event(row) : add_visit(row);
  }
  return {room.data(), out_};
}

Step& Demand::add(Step::Kind kind, const Row& row, uint32_t process) {
  const auto core = uint16_t(required(row, kCore, kMaxCores - 1));
  return *out_++ = {kind, rows_.in_region(), core,    process, 0, PF_NO_POOL,
                    0,    {PF_NO_DOMAIN},    row.line};
}

Step& Demand::add_with_pool(Step::Kind kind, const Row& row, uint32_t index) {
  Step& step = add(kind, row, index);
  Process& process = processes_[index];
  if (!seen_[step.core]) seen_[step.core] = true;
  step.pool = required(row, kPool);
  step.pages = has_pages_ ? required(row, kPages) : 1;
  step.thread = row.values[kThread] == kEmpty ? step.core : row.values[kThread];
  step.hint = std::max(row.values[kHint], 0);
  // A shred that left its pool untouched led to no decision, and so has no time of its own.
  step.now = now_ = row.values[kNow] == kEmpty ? now_ : row.values[kNow];

  const bool small = step.pool < kSmallNumbers;
  if (small && size_t(step.pool) >= process.small.size()) process.small.resize(step.pool + 1);
  uint32_t& known = small ? process.small[step.pool] : process.large[step.pool];
  if (!known) {
    if (++pools_ > kMaxPools) throw Refusal(row.line, "is past the limit of 1,000,000 pools");
    known = ++process.pools;
  }
  step.slot = known - 1;
  return step;
}

std::optional<uint32_t> Demand::find(int number) {
  if (number != last_number_) {
    const auto found = indices_.find(number);
    if (found == indices_.end()) return std::nullopt;
    std::tie(last_number_, last_index_) = *found;
  }
  return last_index_;
}

uint32_t Demand::started(const Row& row) {
  if (const auto index = find(required(row, kProcess))) return *index;
  throw Refusal(row.line, "its process has not started, or has ended");
}

uint32_t Demand::start(const Row& row, int number) {
  if (find(number)) throw Refusal(row.line, "its process has started already");
  if (indices_.size() == kMaxProcesses) {
    throw Refusal(row.line, "is past the limit of 1,024 processes at one time");
  }
  if (ended_.empty()) {
    ended_.push_back(processes_.size());
    processes_.emplace_back();
  }
  const uint32_t index = indices_[number] = ended_.back();
  ended_.pop_back();

  Step& step = add(Step::kStart, row, index);
  if (recorded_) {
    step.recorded.domain = required(row, kDomain, kMaxDomains);
    if (!step.recorded.domain) throw Refusal(row.line, "a process needs at least one domain");
    if (row.values[kHow] < kAtEntry) throw Refusal(row.line, "how must be entry or fault");
    processes_[index].opens_at_fault = row.values[kHow] == kAtFault;
  }
  return index;
}

void Demand::end(const Row& row) {
  const uint32_t index = started(row);
  add(Step::kEnd, row, index);
  pools_ -= processes_[index].pools;
  processes_[index] = {};
  ended_.push_back(index);
  indices_.erase(std::exchange(last_number_, kEmpty));
}

void Demand::add_visit(const Row& row) {
  const int number = has_processes_ ? required(row, kProcess) : 0;
  const auto index = find(number);
  add_with_pool(Step::kVisit, row, index ? *index : start(row, number));
}

void Demand::add_event(Row& row) {
  Core& core = cores_[required(row, kCore, kMaxCores - 1)];

  switch (const auto event = Event(required(row, kEvent))) {
    case Event::kStart: start(row, required(row, kProcess)); break;
    case Event::kEnd: end(row); break;
    // It follows from the open before it.
    case Event::kAhead: break;
    case Event::kEnter:
    case Event::kResume:
    case Event::kMigrate: {
      const uint32_t process = started(row);
      if (event == Event::kEnter) add(Step::kEntry, row, process);
      core.untouched = {processes_[process].opens_at_fault ? row.line : 0, process,
                        required(row, kPool), required(row, kPages)};
      break;
    }
    case Event::kExit:
    case Event::kSuspend: {
      const uint32_t process = started(row);
      if (std::exchange(core.untouched.line, 0) && core.untouched.process == process) {
        row.values[kPool] = core.untouched.pool;
        row.values[kPages] = core.untouched.pages;
        add_with_pool(Step::kUntouched, row, process);
      }
      break;
    }
    default: add_decision(row, core);
  }
}

void Demand::add_decision(const Row& row, Core& core) {
  const auto event = Event(row.values[kEvent]);
  const auto kind = event == Event::kOpen    ? Step::kOpen
                    : event == Event::kClose ? Step::kClose
                    : event == Event::kWait  ? Step::kWait
                                             : Step::kRefuse;
  Step& step = add_with_pool(kind, row, started(row));
  const int domain = kind == Step::kWait     ? PF_WAIT
                     : kind == Step::kRefuse ? PF_REFUSE
                                             : required(row, kDomain, kMaxDomains - 1);
  step.recorded = {domain, row.values[kVictim], row.values[kHow]};

  const Stay& open = core.open;
  if (kind != Step::kClose && open.line) {
    throw Refusal(row.line, "its core has not closed the pool that it opened in line " +
                                std::to_string(open.line));
  }
  if (kind == Step::kClose &&
      !(open.line && open.process == step.process && open.pool == step.pool)) {
    throw Refusal(row.line, "its core does not have that pool open");
  }
  core.untouched.line = 0;
  core.open = {kind == Step::kOpen ? row.line : 0, step.process, step.pool};
}

}  // namespace pinfold::replay
