// SIMD vectors for *.simd.cpp files, which the build compiles once for each Level.
//
// Everything in such a file except its kernels belongs in an unnamed namespace: otherwise the
// linker may hand the AVX-512 copy of an inline function to a baseline caller.
#pragma once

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

}  // namespace
}  // namespace fastfair
