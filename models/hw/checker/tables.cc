// SPDX-License-Identifier: MIT
// How the shadow's entries come to be, and how a store to the page tables makes them stale.
#include "hw/machine.h"

namespace pinfold {
namespace {

// What a TLB may do with the walk's result. A store to a clean page needs another walk.
std::optional<Translation> cacheable(const Walk& walk) {
  auto translation = walk.translation;
  if (translation && walk.clean) translation->user_rights &= ~right_to(Access::Store);
  return translation;
}

bool awaits_dirty_bit(const Walk& walk) { return cacheable(walk) != walk.translation; }

// Rights may be added without an invalidation: at worst the old entry faults once.
bool only_adds_rights(const Translation& cached, Translation current) {
  current.user_rights &= cached.user_rights;
  return current == cached;
}

}  // namespace

// The rights that it gives for one of the kernel's pages are the kernel's.
Walk Checker::walk(unsigned core, Phys root, Virt address, Asid asid, const Path& path) const {
  Walk walk = mmu(core).walk_from(root, address, machine_.ram(), path);
  if (!walk.translation) kernel_.restore_aged(walk, address, asid);
  if (walk.translation) {
    walk.translation->asid = asid;
    if (kernel_.owns(address)) walk.translation->user_rights = walk.kernel_rights;
  }
  return walk;
}

Checker::Answer Checker::look_up(unsigned core, Virt address, Access access) {
  const Mmu& unit = mmu(core);
  const bool followed = !kernel_.owns(address) || (booted_ && !cores_[core].in_user_mode);
  if (!unit.enabled() || !followed) return {Answer::Tables};

  if (!kernel_.owns(address)) follow_root(core);
  Entry* entry = shadow_.find(core, address, unit.asid());
  if (!entry && !(entry = admit(core, address))) return {Answer::Tables};
  if (entry->stale) return look_up_stale(*entry, address, access);

  // A broadcast that is under way may already have removed the entry, and must spare this one.
  shadow_.renew(*entry);
  if (entry->awaits_dirty_bit) {
    // A core sets that bit itself, with no store that the checker would see.
    const bool sets = access == Access::Store && unit.opens(entry->cached.tag, access);
    if (sets || !walk(core, entry->root, address, unit.asid(), entry->path).clean) {
      entry->cached.user_rights |= right_to(Access::Store);
      entry->awaits_dirty_bit = false;
    }
  }
  return {Answer::Tables};
}

// Null if the access makes no entry that is worth following.
Entry* Checker::admit(unsigned core, Virt address) {
  if (Entry* entry = admit_through_walk_cache(core, address)) return entry;

  const Mmu& unit = mmu(core);
  const Walk found = walk(core, unit.root(), address, unit.asid());
  const bool kernels = kernel_.owns(address);
  if (!found.translation || !found.translation->user_rights || (kernels && found.steps == 1)) {
    return nullptr;
  }
  Entry& entry = shadow_.insert({.cached = *cacheable(found),
                                 .root = unit.root(),
                                 .core = core,
                                 .path = found.path(kernels ? 1 : 0),
                                 .awaits_dirty_bit = awaits_dirty_bit(found)});
  follow(entry, found);
  return &entry;
}

// A walk that starts from a stale entry of the walk cache makes a TLB entry that is stale at once.
Entry* Checker::admit_through_walk_cache(unsigned core, Virt address) {
  const Mmu& unit = mmu(core);
  for (const Entry& link : shadow_.walk_caches()) {
    if (link.core != core || link.cached.asid != unit.asid() || link.root != unit.root() ||
        !link.cached.covers(address) || awaits_completion(link)) {
      continue;
    }
    const auto old = cacheable(walk(core, link.root, address, unit.asid(), link.path));
    const Walk now = walk(core, link.root, address, unit.asid());
    if (!old || !old->user_rights || (now.translation && only_adds_rights(*old, *cacheable(now)))) {
      continue;
    }
    Entry& entry = shadow_.insert({.cached = *old, .root = link.root, .core = core});
    follow(entry, now);
    entry.stale = std::make_shared<Staleness>(Staleness{
        entry, cacheable(now), Leak::Source::WalkCache, link.stale->since, link.stale->changes});
    if (!now.translation || now.translation->frame != old->frame) watch_frame(entry);
    return &entry;
  }
  return nullptr;
}

void Checker::follow(Entry& entry, const Walk& walk) {
  entry.descriptors.fill(~0u);
  for (unsigned step = entry.path.levels; step < walk.steps; ++step) {
    entry.descriptors[step] = machine_.ram().offset(walk.descriptors[step]);
  }
  tables_.add(walk, entry.path.levels, entry.cached.page);
}

// Not at the write itself: ARM passes through pairs of ASID and root that it never uses.
void Checker::follow_root(unsigned core) {
  const Mmu& unit = mmu(core);
  if (!shadow_.change_root(core, unit.asid(), unit.root())) return;

  const auto change = std::make_shared<const Change>(
      Change{core, {cores_[core].context_writer}, nullptr, 0, history_.now()});
  shadow_.for_each(Virt{0}, ~std::uint64_t{0}, [&](Entry& entry) {
    if (entry.core != core || entry.cached.asid != unit.asid() || entry.path.levels) return;
    entry.root = unit.root();
    revisit(entry, [&] { return change; });
  });
}

void Checker::note_store(unsigned core, std::uint64_t offset) {
  if (FrameWatch::Frame* frame = frames_.written_at(offset)) {
    if (kernel_.frees(machine_.cores()[core].code())) judge_free(core, *frame);
    return;
  }

  // Most stores make nothing stale, and need no trace.
  std::shared_ptr<const Change> made;
  const auto make_change = [&] {
    const auto& thread = cores_[core].thread;
    if (!made) {
      Trace stack = trace(core);
      const auto context = kernel_.context_of(stack);
      made = std::make_shared<const Change>(
          Change{core, std::move(stack), thread, thread->returns, history_.now(), context});
    }
    return made;
  };
  const MakeChange change = std::ref(make_change);

  for (const auto& changed : tables_.changes_in_line(offset)) {
    shadow_.for_each(changed.start, changed.bytes, [&](Entry& entry) {
      if (std::ranges::count(entry.descriptors, changed.offset)) revisit(entry, change);
    });
    if (changed.may_have_been_link && !kernel_.owns(changed.start)) {
      revisit_walk_caches(changed, change);
    }
  }
  if (const auto line = tables_.emptied_line(offset); line && !may_be_restored(core, *line)) {
    tables_.forget_line(offset);
  }
  forget_undone_changes(core);
  if (made) offer_slow_motion(core, SlowMotion::Cue::Change);
}

// A thread may clear a run of descriptors only for a moment, in order to change them safely.
bool Checker::may_be_restored(unsigned core, TableWatch::Range line) {
  const Thread& thread = *cores_[core].thread;
  bool found = false;
  if (thread.exiting) return false;
  shadow_.for_each(line.start, line.bytes, [&](const Entry& entry) {
    found |= entry.stale && std::ranges::any_of(entry.stale->changes, [&](const auto& each) {
               return each->thread.get() == &thread && !each->overdue();
             });
  });
  return found;
}

// A thread that puts a descriptor back as it was owes no invalidation.
void Checker::forget_undone_changes(unsigned core) {
  suspects_.forget_if(cores_[core].thread.get(), [&](const Leak& leak, Phys root) {
    const auto now = cacheable(walk(core, root, leak.address, leak.cached.asid));
    return now && only_adds_rights(leak.cached, *now);
  });
}

void Checker::revisit(Entry& entry, const MakeChange& change) {
  const Walk now = walk(entry.core, entry.root, entry.cached.page, entry.cached.asid, entry.path);
  const auto current = cacheable(now);

  // One that has just been cleared is followed too, since that may be only for a moment.
  if (current || !entry.stale || entry.stale->current) follow(entry, now);
  if (current && only_adds_rights(entry.cached, *current)) {
    entry.cached = *current;
    entry.awaits_dirty_bit = awaits_dirty_bit(now);
    entry.stale.reset();
    return;
  }
  if (!entry.stale) {
    make_stale(entry);
    if (entry.cached.serves(mmu(entry.core).asid())) {
      host_.forget_page(entry.core, entry.cached.page);
    }
  }
  // To fill an empty descriptor, or to add rights, owes no invalidation.
  const auto before = std::exchange(entry.stale->current, current);
  if (!before || (current && only_adds_rights(*before, *current))) return;

  add_change(entry, change());
  // The kernel reaches every frame anyway, and frees some before it invalidates its own pages.
  const bool leads_elsewhere = !current || current->frame != entry.cached.frame;
  if (leads_elsewhere && !kernel_.owns(entry.cached.page)) watch_frame(entry);
}

// Any core that has the tables loaded may have cached the descriptor, with or without an access.
void Checker::revisit_walk_caches(const TableWatch::Descriptor& changed, const MakeChange& change) {
  const unsigned level = changed.level;
  for (unsigned core = 0; core < cores_.size(); ++core) {
    const Mmu& unit = mmu(core);
    if (!unit.enabled()) continue;
    const Walk now = unit.walk(changed.start, machine_.ram());
    if (now.steps <= level || machine_.ram().offset(now.descriptors[level]) != changed.offset) {
      continue;
    }
    Path path = now.path(level + 1);
    path.descriptors[level] = changed.before;
    const Walk old = unit.walk_from(unit.root(), changed.start, machine_.ram(), path);
    const auto table_of = [&](const Walk& walk) -> std::optional<Phys> {
      if (walk.steps <= level + 1) return std::nullopt;
      return Phys{raw(walk.descriptors[level + 1]) & ~low_bits(kPageShift)};
    };

    auto& links = shadow_.walk_caches();
    const auto known = std::ranges::find_if(links, [&](const Entry& each) {
      return each.core == core && each.cached.asid == unit.asid() &&
             each.descriptors[0] == changed.offset;
    });
    if (known != links.end() && known->path.descriptors[level] == now.values[level]) {
      links.erase(known);
    } else if (table_of(old)) {
      Entry& link = known != links.end()
                        ? *known
                        : shadow_.insert(
                              {.cached = {changed.start, *table_of(old),
                                          unit.format().level_shifts[level], 0, false, unit.asid()},
                               .root = unit.root(),
                               .core = core,
                               .descriptors = {changed.offset},
                               .path = path,
                               .in_walk_cache = true});
      if (!link.stale) make_stale(link);
      link.stale->current.reset();
      add_change(link, change());
      if (table_of(now) != link.cached.frame) watch_frame(link);
    }
  }
}

void Checker::make_stale(Entry& entry) {
  const auto source = entry.in_walk_cache ? Leak::Source::WalkCache : Leak::Source::Tlb;
  entry.stale = std::make_shared<Staleness>(Staleness{entry, entry.cached, source, history_.now()});
}

void Checker::add_change(Entry& entry, std::shared_ptr<const Change> change) {
  std::erase_if(entry.stale->changes, [&](const auto& earlier) {
    return earlier->thread == change->thread || earlier->overdue();
  });
  entry.stale->changes.push_back(std::move(change));
}

void Checker::watch_frame(Entry& entry) {
  if (std::exchange(entry.stale->frame_watched, true)) return;
  if (const auto record = kernel_.record_of(entry.cached.frame, mmu(entry.core))) {
    frames_.add(*record, entry.stale);
  }
}

}  // namespace pinfold
