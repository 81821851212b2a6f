// Random numbers are a function of a key and a counter, never of the thread that asks.
#pragma once

#include <cstdint>

namespace fastfair {

// Item `counter` of the SplitMix64 sequence that starts at `key`. The result is fit to be a key.
constexpr std::uint64_t random_bits(std::uint64_t key, std::uint64_t counter) {
  std::uint64_t bits = key + (counter + 1) * 0x9E3779B97F4A7C15ull;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ull;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBull;
  return bits ^ (bits >> 31);
}

// The next two read different halves of `bits`, so one draw serves both.
constexpr std::uint32_t random_below(std::uint64_t bits, std::uint32_t bound) {
  return static_cast<std::uint32_t>(((bits >> 32) * bound) >> 32);
}

constexpr float random_fraction(std::uint64_t bits) {
  return static_cast<float>(static_cast<std::int32_t>(bits & 0xFFFFFF)) * 0x1p-24f;
}

constexpr double random_double(std::uint64_t bits) {
  return static_cast<double>(static_cast<std::int64_t>(bits >> 11)) * 0x1p-53;
}

}  // namespace fastfair
