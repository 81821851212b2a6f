// SIMD vectors for *.simd.cpp files, which the build compiles once for each Level.
//
// Everything in such a file except its kernels belongs in an unnamed namespace: otherwise the
// linker may hand the AVX-512 copy of an inline function to a baseline caller.
#pragma once

#include <cstddef>
#include <cstring>

#include "core/dispatch.hpp"

namespace fastfair {
namespace {

constexpr Level this_level = Level::FASTFAIR_LEVEL;
constexpr int vector_bytes = 16 << static_cast<int>(this_level);

template <class Scalar, int bytes = vector_bytes>
struct VectorOf {
  typedef Scalar type __attribute__((vector_size(bytes)));
};

template <class Scalar>
using Vector = typename VectorOf<Scalar>::type;

template <class Scalar>
constexpr int lanes = vector_bytes / sizeof(Scalar);

template <class Scalar>
inline Vector<Scalar> load(const Scalar* source) {
  Vector<Scalar> value;
  std::memcpy(&value, source, sizeof value);
  return value;
}

template <class Scalar>
inline void store(Scalar* target, Vector<Scalar> value) {
  std::memcpy(target, &value, sizeof value);
}

constexpr auto plus = [](auto left, auto right) { return left + right; };

// Combines a vector's 16-byte parts by halves. By default it adds them.
template <class Floats, class Combine = decltype(plus)>
inline __attribute__((always_inline)) VectorOf<float, 16>::type fold(Floats wide,
                                                                     Combine combine = {}) {
  if constexpr (sizeof(Floats) == 16) {
    return wide;
  } else {
    typename VectorOf<float, sizeof(Floats) / 2>::type halves[2];
    std::memcpy(halves, &wide, sizeof wide);
    return fold(combine(halves[0], halves[1]), combine);
  }
}

// 1 / the Euclidean length of `size` floats, or 0 if they are all zero.
inline float inverse_length(const float* row, std::ptrdiff_t size) {
  Vector<float> squares = {};
  std::ptrdiff_t at = 0;
  for (; at + lanes<float> <= size; at += lanes<float>) squares += load(row + at) * load(row + at);
  const auto four = fold(squares);
  float total = (four[0] + four[1]) + (four[2] + four[3]);
  for (; at < size; ++at) total += row[at] * row[at];
  return total > 0 ? 1 / __builtin_sqrtf(total) : 0;
}

}  // namespace
}  // namespace fastfair
