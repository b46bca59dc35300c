// SPDX-License-Identifier: MIT
// What counts as a leak.
#include "hw/machine.h"

namespace pinfold {
namespace {

using Context = GuestKernel::Context;
using Kind = Leak::Kind;

// Where the access goes, if it is allowed.
std::optional<Phys> outcome(const Translation* entry, const Mmu& mmu, Virt address, Access access) {
  if (!entry || !(entry->user_rights & right_to(access))) return std::nullopt;
  // Keys do not govern the kernel's half of a 64-bit address space.
  if (!(raw(address) >> 63) && !mmu.opens(entry->tag, access)) return std::nullopt;
  return (*entry)(address);
}

Phys page_of(Phys address) { return Phys{raw(address) & ~low_bits(kPageShift)}; }

}  // namespace

Checker::Answer Checker::look_up_stale(Entry& entry, Virt address, Access access) {
  const unsigned index = entry.core;
  Core& core = machine_.cores()[index];
  const Mmu& unit = core.mmu();
  const Walk now = walk(index, unit.root(), address, unit.asid(), entry.path);
  const auto by_tables =
      outcome(now.translation ? &*now.translation : nullptr, unit, address, access);
  const auto by_shadow = outcome(&entry.cached, unit, address, access);

  // The modelled TLBs do not keep the kernel's rights.
  const Translation* modelled = core.cached_translation(address);
  if (kernel_.owns(address) && modelled) {
    modelled = modelled->frame == entry.cached.frame ? &entry.cached : nullptr;
  }
  const auto by_model = outcome(modelled, unit, address, access);

  // An entry that wrongly refuses does so once. On ARM it could stay, and hang a broken driver.
  if (by_tables && !by_shadow) {
    const bool closed = modelled && !unit.opens(modelled->tag, access);
    const auto page = Invalidation::of_page(address, unit.asid());
    if (modelled && by_model != by_tables) core.invalidate(page);
    shadow_.forget_page(index, page);
    return closed ? Answer{Answer::Closed} : look_up(index, address, access);
  }

  const bool stays_clean = by_shadow && access == Access::Store && now.clean;
  const bool granted = by_model && (by_model != by_tables || stays_clean);
  if (by_shadow != by_tables || stays_clean) {
    const Kind kind = by_shadow != by_tables ? Kind::Access : Kind::LostWrite;
    judge_access(entry, kind, address, access, granted);
  }
  return granted ? Answer{Answer::Granted, page_of(*by_model)} : Answer{Answer::TablesOnce};
}

void Checker::judge_access(Entry& entry, Kind kind, Virt address, Access access, bool granted) {
  const Staleness& stale = *entry.stale;
  const auto leak = [&] {
    Leak leak = describe(entry, {kind, entry.core, trace(entry.core)});
    leak.address = address;
    leak.access = access;
    leak.granted = granted;
    return leak;
  };

  // Whoever has pointed the address at another frame, and then uses it, means the new one.
  const bool moved = stale.current && stale.current->frame != entry.cached.frame;
  const bool by_changer = stale.changes.back()->is_by(cores_[entry.core].thread.get()) &&
                          !cores_[entry.core].in_user_mode;
  const bool by_reclaim = std::ranges::count(stale.changes, Context::Reclaim, &Change::context);

  if (stale.relied_on || (moved && by_changer && !by_reclaim) ||
      std::ranges::all_of(stale.changes, &Change::overdue)) {
    host_.report(leak());
  } else if (!by_reclaim && !suspects_.has(entry)) {
    suspects_.add(entry, leak());
  }
}

// An address space that has ended may leave its entries until its ASID is used again. Its tables
// may by then hold something else, even those of another address space.
bool Checker::is_owed_invalidation(const Entry& entry) const {
  const auto& changer = entry.stale->changes.back()->thread;
  const bool ends_it = changer && (changer->exiting || changer->leaves_program);
  const auto asid = kernel_.has_asids_per_core() ? std::nullopt : std::optional{entry.cached.asid};
  return (ends_it && kernel_.flushes_at_exit()) || is_in_use(entry.root, asid);
}

void Checker::judge_free(unsigned core, FrameWatch::Frame& frame) {
  for (const auto& each : std::exchange(frame.entries, {})) {
    Entry& entry = each.lock()->entry;
    Leak::Event event{Kind::Free, core, trace(core)};

    const bool none_asked_for = entry.stale->since == history_.now() && is_owed_invalidation(entry);
    const Mmu& holder = mmu(entry.core);
    const bool loaded = holder.root() == entry.root && holder.asid() == entry.cached.asid;
    // A core may walk the tables that it has loaded at any time, even while it is idle.
    const bool usable =
        entry.in_walk_cache || (entry.core == core && cores_[core].thread->root == entry.root);
    if (none_asked_for || (loaded && usable)) {
      host_.report(describe(entry, std::move(event)));
    } else {
      judge_reach(entry, std::move(event));
    }
  }
}

// Whoever changed the descriptor, the caller has now been told that the page is gone.
void Checker::judge_return(unsigned core, const Revocation& promise, std::uint64_t began) {
  shadow_.for_each(promise.start, promise.bytes, [&](Entry& entry) {
    if (entry.stale && entry.first_born <= began && entry.root == mmu(core).root() &&
        entry.cached.user_rights & ~promise.left) {
      judge_reach(entry, {Kind::Return, core, trace(core)});
    }
  });
}

// A kernel may leave stale entries in a core that is doing something else, if it removes them
// before that core next runs the process.
void Checker::judge_reach(Entry& entry, Leak::Event event) {
  CoreState& holder = cores_[entry.core];
  if (holder.in_user_mode && mmu(entry.core).asid() == entry.cached.asid) {
    host_.report(describe(entry, std::move(event)));
  } else if (!entry.stale->relied_on) {
    entry.stale->relied_on = std::move(event);
    auto& due = holder.relied_on[entry.cached.asid];
    // The core may never run user code under this ASID again.
    if (due.size() == due.capacity()) std::erase_if(due, [](auto& each) { return each.expired(); });
    due.push_back(entry.stale);
  }
}

void Checker::judge_user_mode(unsigned core) {
  const auto due = cores_[core].relied_on.extract(mmu(core).asid());
  if (!due) return;
  for (const auto& each : due.mapped()) {
    const auto stale = each.lock();
    if (stale && !shadow_.flushed(stale->entry)) {
      host_.report(describe(stale->entry, *stale->relied_on));
    }
  }
}

Leak Checker::describe(const Entry& entry, Leak::Event event) const {
  const auto& change = entry.stale->changes.back();
  return {.event = std::move(event),
          .source = entry.stale->source,
          .core = entry.core,
          .address = entry.cached.page,
          .access = std::nullopt,
          .cached = entry.cached,
          .current = entry.stale->current,
          .change = change,
          .missed = history_.explain(*change, entry.core, entry.cached, entry.in_walk_cache)};
}

}  // namespace pinfold
