// Turns columns of text, laid out as in Arrow, into node numbers.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair::inputs {

constexpr Offset strings_per_task = 1 << 16;  // a few milliseconds, which is worth a thread

// String i is bytes[offsets[i], offsets[i + 1]). The bindings check the offsets.
struct Strings {
  std::span<const std::int32_t> offsets;
  const char* bytes;
  Offset first;  // the place of string 0 in the whole column

  Offset size() const { return Offset(offsets.size()) - 1; }
  std::string_view operator[](Offset i) const {
    return {bytes + offsets[i], std::size_t(offsets[i + 1] - offsets[i])};
  }
};

// False unless every string is an integer that would be written back as it is: not 007, +7 or -0.
bool parse_plain_integers(std::span<const Strings> column, std::span<std::int64_t> numbers,
                          const Team& team);

struct DistinctStrings {
  std::vector<Offset> offsets{0};
  std::string bytes;
};

// Returns the different strings in byte order, and writes which of them each string is to `codes`.
DistinctStrings number_strings(std::span<const Strings> column, std::span<Node> codes,
                               const Team& team);

}  // namespace fastfair::inputs
