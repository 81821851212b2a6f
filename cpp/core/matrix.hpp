// Borrowed dense matrices, of floats or of halves.
#pragma once

#include <bit>
#include <cstdint>

#include "core/types.hpp"

namespace fastfair {

// The upper 16 bits of a float (bfloat16): its whole range, and 8 bits of precision. Passes that
// wait on memory take half as long with these, and converting one is a shift on any processor.
using Half = std::uint16_t;

constexpr float widened(float value) { return value; }
constexpr float widened(Half value) { return std::bit_cast<float>(std::uint32_t{value} << 16); }

constexpr void assign(float& target, float value) { target = value; }
constexpr void assign(Half& target, float value) {
  target = static_cast<Half>((std::bit_cast<std::uint32_t>(value) + 0x8000) >> 16);
}

// A row-major matrix, or some adjacent columns of one.
template <class Item>
struct Matrix {
  Item* data;
  Offset rows, width, stride;

  Item* row(Offset index) const { return data + index * stride; }
};

}  // namespace fastfair
