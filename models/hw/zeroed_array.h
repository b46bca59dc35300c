// SPDX-License-Identifier: MIT
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace pinfold {

// A large array for which the host pays only where it is touched.
template <typename Word>
class ZeroedArray {
 public:
  explicit ZeroedArray(std::size_t count) : bytes_(count * sizeof(Word)) {
    void* at = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (at == MAP_FAILED) throw std::bad_alloc();
    words_ = static_cast<Word*>(at);
  }
  ZeroedArray(const ZeroedArray&) = delete;
  ZeroedArray& operator=(const ZeroedArray&) = delete;
  ~ZeroedArray() { munmap(words_, bytes_); }

  void prefer_huge_pages() { madvise(words_, bytes_, MADV_HUGEPAGE); }
  Word& operator[](std::size_t index) const { return words_[index]; }

 private:
  Word* words_;
  std::size_t bytes_;
};

}  // namespace pinfold
