// SPDX-License-Identifier: GPL-2.0-or-later
#pragma once

#include <array>
#include <cstdint>

namespace pinfold::plugin {

// How Linux uses an architecture. Registers have their names in GDB.
struct LinuxAbi {
  // The system calls that tell their caller that it has lost some pages.
  enum Call { Mmap, Munmap, Mprotect, PkeyMprotect, Mremap, Madvise, kCalls };

  // The lowest address of the kernel or its modules.
  std::uint64_t kernel_base;
  const char* call_entry;
  // If other exceptions come by that entry too, this register tells a system call from them.
  struct Syndrome {
    const char* name;
    std::uint64_t mask, of_call;
  } syndrome{};
  const char* call_number;
  std::array<const char*, 4> call_arguments;
  const char* call_result;
  std::array<std::uint64_t, kCalls> call_numbers;
  // These may change its mappings too: brk, shmdt, execve, execveat, fork, clone and clone3.
  std::array<std::uint64_t, 7> other_mapping_calls;
  // Of a function.
  std::array<const char*, 2> arguments;
  // The function that returns in another thread, and what names the old one and the new one there.
  const char* switch_function = "__switch_to";
  std::array<const char*, 2> switched_threads;
  // The hardware has no accessed bit, so Linux keeps its own table before the hardware's.
  bool keeps_own_tables;
  bool flushes_at_exit = true;
  bool has_asids_per_core = false;
};

inline constexpr LinuxAbi kArmLinux{
    .kernel_base = 0xbf00'0000,
    .call_entry = "vector_swi",
    .call_number = "r7",
    .call_arguments = {"r0", "r1", "r2", "r3"},
    .call_result = "r0",
    .call_numbers = {192, 91, 125, 394, 163, 220},
    .other_mapping_calls = {45, 306, 11, 387, 2, 120, 435},
    .arguments = {"r0", "r1"},
    .switched_threads = {"r1", "r2"},
    .keeps_own_tables = true,
};

inline constexpr LinuxAbi kArm64Linux{
    .kernel_base = 0xffff'0000'0000'0000,
    .call_entry = "el0t_64_sync",
    .syndrome = {"ESR_EL1", 0xfc00'0000, 0x5400'0000},
    .call_number = "x8",
    .call_arguments = {"x0", "x1", "x2", "x3"},
    .call_result = "x0",
    .call_numbers = {222, 215, 226, 288, 216, 233},
    // There is no fork.
    .other_mapping_calls = {214, 197, 221, 281, 220, 220, 435},
    .arguments = {"x0", "x1"},
    .switch_function = "cpu_switch_to",
    .switched_threads = {"x0", "x1"},
    .keeps_own_tables = false,
    .flushes_at_exit = false,
};

inline constexpr LinuxAbi kX86Linux{
    .kernel_base = 0xffff'8000'0000'0000,
    .call_entry = "entry_SYSCALL_64",
    .call_number = "rax",
    .call_arguments = {"rdi", "rsi", "rdx", "r10"},
    .call_result = "rax",
    .call_numbers = {9, 11, 10, 329, 25, 28},
    .other_mapping_calls = {12, 67, 59, 322, 57, 56, 435},
    .arguments = {"rdi", "rsi"},
    .switched_threads = {"rdi", "rsi"},
    .keeps_own_tables = false,
    .has_asids_per_core = true,
};

}  // namespace pinfold::plugin
