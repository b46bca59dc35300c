// SPDX-License-Identifier: MIT
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

namespace pinfold {

using Cycles = std::uint64_t;
// A wide core issues an instruction in a fraction of a cycle. Most widths divide this number.
using Ticks = std::int64_t;
constexpr Ticks kTicksPerCycle = 96;
constexpr Ticks in_ticks(Cycles cycles) { return cycles * kTicksPerCycle; }
constexpr Cycles in_cycles(Ticks ticks) { return static_cast<Cycles>(ticks) / kTicksPerCycle; }
// An ARM ASID, or an x86 PCID.
using Asid = std::uint16_t;
// An ARM domain, or a protection key.
using Tag = std::uint8_t;

enum class Virt : std::uint64_t {};
enum class Phys : std::uint64_t {};

constexpr std::uint64_t raw(Virt address) { return static_cast<std::uint64_t>(address); }
constexpr std::uint64_t raw(Phys address) { return static_cast<std::uint64_t>(address); }
constexpr Virt operator+(Virt address, std::uint64_t bytes) { return Virt{raw(address) + bytes}; }
constexpr Phys operator+(Phys address, std::uint64_t bytes) { return Phys{raw(address) + bytes}; }

constexpr std::uint64_t low_bits(unsigned count) { return (std::uint64_t{1} << count) - 1; }

constexpr unsigned kMaxCores = 16;
constexpr unsigned kPageShift = 12;
// Of the data caches and the L2. An instruction cache may have shorter lines.
constexpr unsigned kLineShift = 6;

enum class Access : std::uint8_t { Fetch, Load, Store };

// A bit for each kind of access.
using Rights = std::uint8_t;
constexpr Rights right_to(Access access) { return 1 << static_cast<unsigned>(access); }

// The guest's memory, which the models only read. Every other address is a device's.
struct Ram {
  Phys base;
  std::span<const std::uint8_t> bytes;

  std::uint64_t offset(Phys address) const { return raw(address) - raw(base); }
  bool contains(Phys address) const { return offset(address) < bytes.size(); }

  // `address` is aligned to the word. Reads as zero outside RAM.
  template <typename Word>
  Word read(Phys address) const {
    Word word{};
    if (contains(address)) std::memcpy(&word, &bytes[offset(address)], sizeof word);
    return word;
  }
};

// GCC takes a function that only prefetches for one that does nothing, and drops the calls to it.
inline void prefetch_on_host(const void* address) {
  __builtin_prefetch(address);
  asm volatile("");
}

}  // namespace pinfold
