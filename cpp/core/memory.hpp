// Large arrays that are read at random. Huge pages spare them most page faults and TLB misses.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>

#include "core/types.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace fastfair {

struct FreeMemory {
  void operator()(void* memory) const { std::free(memory); }
};

template <class Plain>
using LargeArray = std::unique_ptr<Plain[], FreeMemory>;

// The items are uninitialised.
template <class Plain>
LargeArray<Plain> large_array(std::size_t size) {
  constexpr std::size_t huge_page = 2 << 20;
  const std::size_t alignment = size * sizeof(Plain) >= huge_page ? huge_page : cache_line;
  const std::size_t bytes = (size * sizeof(Plain) / alignment + 1) * alignment;
  void* memory = std::aligned_alloc(alignment, bytes);
  if (!memory) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return LargeArray<Plain>(static_cast<Plain*>(memory));
}

}  // namespace fastfair
