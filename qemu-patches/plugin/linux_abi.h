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
  const char* call_number;
  std::array<const char*, 4> call_arguments;
  const char* call_result;
  std::array<std::uint64_t, kCalls> call_numbers;
  // These may change its mappings too: brk, shmdt, execve, execveat, fork, clone and clone3.
  std::array<std::uint64_t, 7> other_mapping_calls;
  // Of a function.
  std::array<const char*, 2> arguments;
  // At __switch_to(), these name the old thread and the new one.
  std::array<const char*, 2> switched_threads;
  // The hardware has no accessed bit, so Linux keeps its own table before the hardware's.
  bool keeps_own_tables;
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
};

}  // namespace pinfold::plugin
