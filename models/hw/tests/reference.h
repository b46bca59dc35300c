// SPDX-License-Identifier: MIT
// The rules of docs/internals/models.md for what hits and what misses, followed in the plainest
// way: every lookup searches, every other core is snooped, and nothing is remembered. It shares
// only the walker and the random numbers with the real models.
#pragma once

#include <algorithm>
#include <map>

#include "steps.h"

namespace pinfold::test {

class NaiveTlb {
 public:
  explicit NaiveTlb(TlbGeometry geometry)
      : sets_(geometry.entries / geometry.ways, Set{Ways(geometry.ways), 0}) {}

  std::optional<Translation> find(std::uint64_t address, Asid asid) const {
    for (const Set& set : sets_) {
      for (const auto& entry : set.ways) {
        if (entry && contains(*entry, address) && (entry->global || entry->asid == asid)) {
          return entry;
        }
      }
    }
    return std::nullopt;
  }

  void insert(const Translation& entry) {
    Set& set = sets_[(raw(entry.page) >> entry.size_shift) % sets_.size()];
    auto empty = std::find(set.ways.begin(), set.ways.end(), std::nullopt);
    (empty != set.ways.end() ? *empty : set.ways[set.evictions++ % set.ways.size()]) = entry;
  }

  // opc2 is 0 for everything, 1 by address, 2 by ASID, and 3 by address for all ASIDs.
  void invalidate(unsigned opc2, std::uint32_t operand) {
    for (Set& set : sets_) {
      for (auto& entry : set.ways) {
        if (!entry) continue;
        const bool here = contains(*entry, operand), own = entry->asid == (operand & 0xff);
        const bool goes[] = {true, here && (own || entry->global), own && !entry->global, here};
        if (goes[opc2]) entry.reset();
      }
    }
  }

 private:
  using Ways = std::vector<std::optional<Translation>>;
  struct Set {
    Ways ways;
    std::size_t evictions;
  };

  static bool contains(const Translation& entry, std::uint64_t address) {
    return address >= raw(entry.page) && address < raw(entry.page) + (1u << entry.size_shift);
  }

  std::vector<Set> sets_;
};

class NaiveCache {
 public:
  struct Line {
    bool valid = false, modified = false;
    std::uint64_t number = 0, used = 0;
  };

  NaiveCache(CacheGeometry geometry, Xorshift random)
      : lru_(geometry.lru),
        line_bytes_(geometry.line_bytes),
        sets_(geometry.bytes / geometry.ways / line_bytes_, std::vector<Line>(geometry.ways)),
        random_(random) {}

  Line* find(std::uint64_t offset) {
    for (Line& line : set_of(offset)) {
      if (line.valid && line.number == offset / line_bytes_) return &line;
    }
    return nullptr;
  }

  Line& victim(std::uint64_t offset) {
    auto& set = set_of(offset);
    auto empty = std::ranges::find(set, false, &Line::valid);
    if (empty != set.end()) return *empty;
    return lru_ ? *std::ranges::min_element(set, {}, &Line::used) : set[random_.below(set.size())];
  }

  Line* fill(std::uint64_t offset) {
    return &(victim(offset) = {true, false, offset / line_bytes_});
  }

 private:
  std::vector<Line>& set_of(std::uint64_t offset) {
    return sets_[offset / line_bytes_ % sets_.size()];
  }

  bool lru_;
  unsigned line_bytes_;
  std::vector<std::vector<Line>> sets_;
  Xorshift random_;
};

class NaiveMachine {
 public:
  struct Cpu {
    NaiveTlb itlb, dtlb, main_tlb;
    NaiveCache l1i, l1d;
    arm::Mmu mmu{};
    Counters counters{};
    std::map<std::uint64_t, int> bias{};  // from -1 to 2; taken if positive
    unsigned history = 0;
    std::map<std::uint64_t, Virt> targets{};
    const Block* last = nullptr;
  };

  NaiveMachine(const Profile& profile, unsigned cores, Ram ram, std::uint64_t seed)
      : p_(profile), ram_(ram), l2_(p_.l2, Xorshift(seed, 32)) {
    for (unsigned i = 0; i < cores; ++i) {
      cpus.push_back({NaiveTlb(p_.micro_itlb), NaiveTlb(p_.micro_dtlb), NaiveTlb(p_.main_tlb),
                      NaiveCache(p_.l1i, Xorshift(seed, i)),
                      NaiveCache(p_.l1d, Xorshift(seed, 16 + i))});
    }
  }

  void execute(Cpu& cpu, const Block& block) {
    const Block* last = std::exchange(cpu.last, &block);
    cpu.counters.mispredictions += last && mispredicts(cpu, *last, block.start);
    cpu.counters.instructions += block.instructions;
    access(cpu, raw(block.start), raw(block.end) - raw(block.start), Access::Fetch);
  }

  void access(Cpu& cpu, std::uint64_t address, unsigned bytes, Access kind) {
    const unsigned line = kind == Access::Fetch ? p_.l1i.line_bytes : 64;
    for (auto at = address / line * line; at < address + bytes; at += line) {
      const auto target = translate(cpu, at, kind == Access::Fetch ? cpu.itlb : cpu.dtlb);
      if (!target || !ram_.contains(*target)) continue;
      if (kind != Access::Fetch) {
        data(cpu, ram_.offset(*target), kind == Access::Store);
      } else if (!cpu.l1i.find(ram_.offset(*target))) {
        ++cpu.counters.l1i_misses;
        cpu.l1i.fill(ram_.offset(*target));
        read_l2(cpu, ram_.offset(*target));
      }
    }
  }

  void write_register(Cpu& cpu, std::uint32_t reg, std::uint32_t value) {
    cpu.mmu.write(reg, value);
    cpu.counters.rights_writes += reg == arm::DACR;
    if (reg >> 8 != 8) return;

    ++cpu.counters.tlb_invalidations;
    for (Cpu& each : cpus) {
      if ((reg >> 4 & 15) != 3 && &each != &cpu) continue;
      each.main_tlb.invalidate(reg & 3, value);
      each.itlb.invalidate(p_.maintenance_flushes_micro_tlbs ? 0 : reg & 3, value);
      each.dtlb.invalidate(p_.maintenance_flushes_micro_tlbs ? 0 : reg & 3, value);
    }
  }

  std::vector<Cpu> cpus;

 private:
  bool mispredicts(Cpu& cpu, const Block& last, Virt next) {
    bool wrong = false;
    const bool taken = !last.conditional || next != last.end;
    if (last.conditional) {
      int& bias = cpu.bias[(raw(last.end) / 2 ^ cpu.history) % p_.predictor_entries];
      cpu.history = (2 * cpu.history + taken) % (1 << p_.history_bits);
      wrong = taken != (std::exchange(bias, std::clamp(bias + (taken ? 1 : -1), -1, 2)) > 0);
    }
    if (taken && last.branch == Branch::IndirectJump && p_.target_entries) {
      wrong |= std::exchange(cpu.targets[raw(last.end) / 2 % p_.target_entries], next) != next;
    }
    return wrong;
  }

  std::optional<Phys> translate(Cpu& cpu, std::uint64_t address, NaiveTlb& micro) {
    auto entry = micro.find(address, cpu.mmu.asid());
    if (entry) return (*entry)(Virt{address});

    ++cpu.counters.micro_tlb_misses;
    entry = cpu.main_tlb.find(address, cpu.mmu.asid());
    if (!entry) {
      const Walk walk = cpu.mmu.walk(Virt{address}, ram_);
      ++cpu.counters.tlb_misses;
      for (unsigned i = 0; i < walk.steps; ++i) data(cpu, ram_.offset(walk.descriptors[i]), false);
      if (!(entry = walk.translation)) return std::nullopt;
      cpu.main_tlb.insert(*entry);
    }
    micro.insert(*entry);
    return (*entry)(Virt{address});
  }

  void data(Cpu& cpu, std::uint64_t offset, bool write) {
    bool snooped = false;
    for (Cpu& other : cpus) {
      auto* copy = &other == &cpu ? nullptr : other.l1d.find(offset);
      if (!copy || !(write || copy->modified)) continue;
      snooped = true;
      copy->modified = false;
      copy->valid = !write;
    }
    cpu.counters.coherence_misses += snooped;

    auto* line = cpu.l1d.find(offset);
    if (!line) {
      ++cpu.counters.l1d_misses;
      if (!snooped) read_l2(cpu, offset);
      line = cpu.l1d.fill(offset);
    }
    line->modified |= write;
    line->used = cpu.counters.instructions;
  }

  void read_l2(Cpu& cpu, std::uint64_t offset) {
    auto* line = l2_.find(offset);
    if (!line) {
      ++cpu.counters.l2_misses;
      line = &l2_.victim(offset);
      for (Cpu& each : cpus) {
        auto* copy = line->valid && p_.l2_inclusive ? each.l1d.find(line->number * 64) : nullptr;
        if (copy) copy->valid = false;
      }
      *line = {true, false, offset / 64};
    }
    line->used = ++l2_reads_;
  }

  Profile p_;
  Ram ram_;
  NaiveCache l2_;
  std::uint64_t l2_reads_ = 0;
};

}  // namespace pinfold::test
