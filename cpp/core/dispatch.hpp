// Run-time choice of instruction set.
//
// A kernel is declared as `template <Level> void kernel(...)`, defined for `this_level` in a
// *.simd.cpp file (see vector.hpp), and called as
//   dispatch([&]<Level level>() { kernel<level>(...); });
#pragma once

namespace fastfair {

enum class Level { baseline, avx2, avx512 };

Level best_level();
Level active_level();
void set_active_level(Level level);  // for tests and benchmarks; at most best_level()

template <class Call>
decltype(auto) dispatch(Call&& call) {
#ifdef __x86_64__
  const Level level = active_level();
  if (level == Level::avx512) return call.template operator()<Level::avx512>();
  if (level == Level::avx2) return call.template operator()<Level::avx2>();
#endif
  return call.template operator()<Level::baseline>();
}

}  // namespace fastfair
