#include "erasure/blending.hpp"

#include <cmath>

#include "erasure/dense.hpp"

namespace fastfair::erasure {

template <>
void blend_rows<this_level>(const Team& threads, const float* points, const Csr<float>& teams,
                            std::span<const Node> team_of, std::span<const float> centre,
                            float blend, float* seats) {
  const int width = static_cast<int>(centre.size());
  threads.for_chunks(teams.row_count(), rows_per_task, [&](Offset first, Offset last, int) {
    std::vector<float> mean(width), row(width);
    // Sets `row` to the member less the centre, and returns its length.
    const auto centred = [&](Offset entry) {
      const float* member = points + Offset(teams.columns[entry]) * width;
      for (int k = 0; k < width; ++k) row[k] = member[k] - centre[k];
      return std::sqrt(dot(row.data(), row.data(), width));
    };
    for (Offset team = first; team < last; ++team) {
      std::fill(mean.begin(), mean.end(), 0.f);
      float mean_length = 0;
      for (Offset entry = teams.starts[team]; entry < teams.starts[team + 1]; ++entry) {
        if (entry + rows_ahead < teams.starts[last])
          prefetch(points + Offset(teams.columns[entry + rows_ahead]) * width, width);
        mean_length += blend * teams.values[entry] * centred(entry);
        add_scaled(mean.data(), blend * teams.values[entry], row.data(), width);
      }
      for (Offset entry = teams.starts[team]; entry < teams.starts[team + 1]; ++entry) {
        if (team_of[teams.columns[entry]] != team) continue;
        const float wanted = mean_length + (1 - blend) * centred(entry);
        for (int k = 0; k < width; ++k) row[k] = mean[k] + (1 - blend) * row[k];
        const float length = std::sqrt(dot(row.data(), row.data(), width));
        const float scale = wanted / std::max(length, 1e-18f);
        float* seat = seats + Offset(teams.columns[entry]) * width;
        for (int k = 0; k < width; ++k) seat[k] = centre[k] + scale * row[k];
      }
    }
  });
}

}  // namespace fastfair::erasure
