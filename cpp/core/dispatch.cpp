#include "core/dispatch.hpp"

#include <atomic>
#include <stdexcept>

namespace fastfair {

Level best_level() {
#ifdef __x86_64__
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl");
  if (avx2) return avx512 ? Level::avx512 : Level::avx2;
#endif
  return Level::baseline;
}

namespace {
std::atomic<Level> active{best_level()};
}

Level active_level() { return active.load(std::memory_order_relaxed); }

void set_active_level(Level level) {
  if (level > best_level()) throw std::invalid_argument("this processor lacks that SIMD level");
  active.store(level);
}

}  // namespace fastfair
