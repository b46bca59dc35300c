// SPDX-License-Identifier: MIT
#include "hw/checker.h"

#include <algorithm>
#include <functional>

#include "hw/machine.h"

namespace pinfold {
namespace {

// Makes a change that is overdue at once.
constexpr std::uint64_t kNoThread = ~std::uint64_t{0};

// Where the access goes, if it is allowed.
std::optional<Phys> outcome(const Translation* entry, const Mmu& mmu, Virt address, Access access) {
  if (!entry || !(entry->user_rights & right_to(access)) || !mmu.opens(entry->tag, access)) {
    return std::nullopt;
  }
  return (*entry)(address);
}

// Rights may be added without an invalidation: at worst the old entry faults once.
bool only_adds_rights(const Translation& cached, Translation current) {
  current.user_rights &= cached.user_rights;
  return current == cached;
}

}  // namespace

Checker::Checker(Machine& machine, Host& host)
    : machine_(machine),
      host_(host),
      shadow_(machine.cores().size()),
      watch_(machine.ram(), machine.caches(), machine.cores()[0].mmu().format()) {}

Checker::Answer Checker::look_up(unsigned core, Virt address, Access access) {
  const Mmu& mmu = machine_.cores()[core].mmu();
  if (!mmu.enabled()) return {Answer::Tables};

  Shadow::Entry* entry = shadow_.find(core, address, mmu.asid());
  if (!entry) {
    admit(core, address);
    return {Answer::Tables};
  }
  follow_root(core);
  return entry->stale ? look_up_stale(*entry, address, access) : Answer{Answer::Tables};
}

// Not at the write itself: ARM passes through pairs of ASID and root that it never uses.
void Checker::follow_root(unsigned core) {
  const Mmu& mmu = machine_.cores()[core].mmu();
  if (!shadow_.change_root(core, mmu.asid(), mmu.root())) return;

  shadow_.for_each(Virt{0}, ~std::uint64_t{0}, [&](Shadow::Entry& entry) {
    if (entry.core != core || entry.cached.asid != mmu.asid()) return;
    entry.root = mmu.root();
    revisit(entry, {core, context_writers_[core], kNoThread, 0});
  });
}

void Checker::admit(unsigned core, Virt address) {
  const Mmu& mmu = machine_.cores()[core].mmu();
  const Walk walk = mmu.walk(address, machine_.ram());

  if (walk.translation && walk.translation->user_rights && !walk.translation->global) {
    follow_root(core);
    follow(shadow_.insert({.cached = *walk.translation, .root = mmu.root(), .core = core}), walk);
  }
}

Checker::Answer Checker::look_up_stale(Shadow::Entry& entry, Virt address, Access access) {
  const unsigned index = entry.core;
  Core& core = machine_.cores()[index];
  const Mmu& mmu = core.mmu();
  const auto current = mmu.walk(address, machine_.ram()).translation;
  const Translation* modelled = core.cached_translation(address);

  const auto by_tables = outcome(current ? &*current : nullptr, mmu, address, access);
  const auto by_shadow = outcome(&entry.cached, mmu, address, access);
  const auto by_model = outcome(modelled, mmu, address, access);
  const bool granted = by_model && by_model != by_tables;

  // An entry that wrongly refuses does so once. On ARM it could stay, and hang a broken driver.
  if (by_tables && !by_shadow) {
    const bool closed = modelled && !mmu.opens(modelled->tag, access);
    const auto page = Invalidation::of_page(address, mmu.asid());
    core.invalidate(page);
    shadow_.invalidate(1u << index, page);
    admit(index, address);
    return {closed ? Answer::Closed : Answer::Tables};
  }

  if (by_shadow != by_tables) {
    const auto& changes = entry.stale->changes;
    judge({index, address, access, entry.cached, current, changes.back(), granted}, changes);
  }
  if (!granted) return {Answer::TablesOnce};
  return {Answer::Granted, Phys{raw(*by_model) & ~low_bits(kPageShift)}};
}

bool Checker::overdue(const Change& change) const {
  const auto debt = debts_.find(change.thread);
  return debt == debts_.end() || debt->second.since > change.order;
}

// A writer that has lost its core may still be on its way to the invalidation. If it never comes
// back, as a kernel thread does not, a retag is held against it. Reclaim rightly unmaps in batches.
void Checker::judge(const Leak& leak, std::span<const Change> changes) {
  const auto open = std::ranges::find_if_not(changes, std::bind_front(&Checker::overdue, this));
  if (open == changes.end()) return host_.report(leak);

  const bool retagged = leak.current && leak.current->tag != leak.cached.tag;
  auto& suspect = debts_.at(open->thread).suspect;
  if (retagged && last_user_return_[open->core] > open->order && !suspect) suspect = leak;
}

void Checker::note_user_return(unsigned core) {
  follow_root(core);
  if (debts_.empty()) return;
  last_user_return_[core] = ++order_;
  debts_.erase(host_.thread());
}

void Checker::finish() {
  for (auto& [thread, debt] : debts_) {
    if (const auto leak = std::exchange(debt.suspect, {})) host_.report(*leak);
  }
}

void Checker::follow(Shadow::Entry& entry, const Walk& walk) {
  entry.descriptors.fill(~0u);
  for (unsigned step = 0; step < walk.steps; ++step) {
    entry.descriptors[step] = machine_.ram().offset(walk.descriptors[step]);
  }
  watch_.add(walk, entry.cached.page);
}

void Checker::note_store(unsigned core, std::uint64_t offset, Virt code) {
  for (const auto& changed : watch_.changes_in_line(offset)) {
    shadow_.for_each(changed.start, changed.bytes, [&](Shadow::Entry& entry) {
      if (std::ranges::count(entry.descriptors, changed.offset)) {
        revisit(entry, {core, code, host_.thread(), 0});
      }
    });
  }
}

void Checker::revisit(Shadow::Entry& entry, Change change) {
  const Mmu& mmu = machine_.cores()[entry.core].mmu();
  Walk walk = mmu.walk_from(entry.root, entry.cached.page, machine_.ram());
  auto& current = walk.translation;

  if (current) {
    current->asid = entry.cached.asid;
    follow(entry, walk);
  }
  if (current && only_adds_rights(entry.cached, *current)) {
    entry.cached = *current;
    entry.stale.reset();
    return;
  }
  if (!entry.stale) {
    entry.stale = std::make_unique<Shadow::Staleness>(entry.cached);
    if (entry.cached.asid == mmu.asid()) host_.forget_page(entry.core, entry.cached.page);
  }
  // To fill an empty descriptor, or to add rights, owes no invalidation.
  const auto before = std::exchange(entry.stale->current, current);
  if (!before || (current && only_adds_rights(*before, *current))) return;

  auto& changes = entry.stale->changes;
  std::erase_if(changes, std::bind_front(&Checker::overdue, this));
  change.order = ++order_;
  changes.push_back(change);
  if (change.thread != kNoThread) debts_.try_emplace(change.thread, Debt{order_, {}});
}

void Checker::note_invalidation(std::uint32_t cores, const Invalidation& what) {
  shadow_.invalidate(cores, what);
}

void Checker::note_faulted_page(unsigned core, const Invalidation& what) {
  shadow_.invalidate(1u << core, what);
  host_.forget_page(core, what.address);
}

}  // namespace pinfold
