#include <cmath>
#include <cstdint>

#include "core/random.hpp"
#include "erasure/cells.hpp"
#include "erasure/dense.hpp"

namespace fastfair::erasure {
namespace {

inline Floats larger(Floats left, Floats right) { return left > right ? left : right; }

// 2^x for x <= 0, to three digits. The floor of 2^-40 bounds Sinkhorn's scalings, which keeps
// them from overflowing and their products from turning subnormal.
inline Floats power_of_two(Floats x) {
  using Ints = Vector<std::int32_t>;
  x = larger(x, Floats{} - 40);
  const Ints whole = __builtin_convertvector(x - 0.5f, Ints);
  const Floats rest = x - __builtin_convertvector(whole, Floats);
  const Floats series = 1 + rest * (0.69312f + rest * (0.24224f + rest * 0.05592f));
  return series * (Floats)((whole + 127) << 23);
}

// Exponential weights that add up to one: a Bayesian bootstrap.
void draw_masses(std::vector<float>& masses, int count, std::uint64_t key) {
  masses.resize(count);
  float sum = 0;
  for (int at = 0; at < count; ++at)
    sum += masses[at] = 1e-3f - std::log(1 - random_fraction(random_bits(key, at)));
  for (float& mass : masses) mass /= sum;
}

// An entropic transport plan between two sets of rows, by Sinkhorn's iteration.
class Plan {
 public:
  // `temperature` divides the squared distances. `columns` is `to` transposed.
  void solve(const Block& from, const Block& to, const Block& columns, float temperature,
             std::uint64_t key) {
    draw_masses(row_masses_, from.rows, key);
    draw_masses(column_masses_, to.rows, ~key);
    multiply(from, columns, mass_);
    // The iteration crawls when cold, so it starts four times as warm and cools twice.
    exponentiate(to, 2 / (4 * temperature * std::log(2.f)));
    for (int stage = 0; stage < 3; ++stage) {
      if (stage > 0) cool();
      for (int iteration = 0; iteration < 3 + stage / 2; ++iteration) balance();
    }
  }

  // A column drawn in proportion to row i of the plan. `fraction` is uniform in [0, 1).
  int draw_column(int i, float fraction) const {
    const float *row = mass_[i], *scales = column_scales_.data();
    float left = dot(row, scales, mass_.padded_columns) * fraction;
    int j = 0;
    for (; j + 32 < mass_.columns; j += 32) {
      const float passed = dot(row + j, scales + j, 32);
      if (passed > left) break;
      left -= passed;
    }
    while (j + 1 < mass_.columns && (left -= row[j] * scales[j]) >= 0) ++j;
    return j;
  }

  // A row for every column, drawn likewise. All at once, because a column is slow to walk down.
  void draw_rows(std::uint64_t key, std::vector<int>& rows) {
    const int padded = mass_.padded_columns;
    sums_.assign(padded, 0);
    for (int j = 0; j < mass_.columns; ++j)  // `balance` leaves the columns at their masses
      sums_[j] = column_masses_[j] / column_scales_[j] * random_fraction(random_bits(key, j));
    rows.assign(padded, 0);
    float* __restrict left = sums_.data();
    int* __restrict passed = rows.data();
    for (int i = 0; i + 1 < mass_.rows; ++i) {
      const float *row = mass_[i], scale = row_scales_[i];
      for (int j = 0; j < padded; ++j) passed[j] += (left[j] -= scale * row[j]) >= 0;
    }
  }

 private:
  // Turns inner products into the Gibbs kernel, rescaled so that every row peaks at 1.
  void exponentiate(const Block& to, float sharpness) {
    const int padded = mass_.padded_columns;
    sums_.assign(padded, 1e30f);
    for (int j = 0; j < to.rows; ++j) sums_[j] = dot(to[j], to[j], to.columns) / 2;
    const float* halves = sums_.data();
    for (int i = 0; i < mass_.rows; ++i) {
      float* row = mass_[i];
      Floats best = Floats{} - 1e30f;
      for (int j = 0; j < padded; j += lane_count)
        best = larger(best, load(row + j) - load(halves + j));
      float peak = best[0];
      for (int lane = 1; lane < lane_count; ++lane) peak = std::max(peak, best[lane]);
      for (int j = 0; j < padded; j += lane_count)
        store(row + j, power_of_two((load(row + j) - load(halves + j) - peak) * sharpness));
    }
    reset_scales();
  }

  // Columns of padding keep a scale of zero, so whatever they hold counts for nothing.
  void reset_scales() {
    row_scales_.assign(mass_.rows + 4, 0);
    column_scales_.assign(mass_.padded_columns, 0);
    std::fill_n(column_scales_.begin(), mass_.columns, 1.f);
  }

  // The square of a plan is the kernel at half the temperature, with its scalings already in it.
  void cool() {
    const float* scales = column_scales_.data();
    for (int i = 0; i < mass_.rows; ++i) {
      float* row = mass_[i];
      const float scale = row_scales_[i] / row_masses_[i];
      for (int j = 0; j < mass_.padded_columns; j += lane_count) {
        const Floats mass = larger(load(row + j) * scale * load(scales + j), Floats{} + 1e-7f);
        store(row + j, mass * mass);
      }
    }
    reset_scales();
  }

  // Scales the rows to their masses, and then the columns, in one pass over the plan.
  void balance() {
    const int padded = mass_.padded_columns;
    sums_.assign(padded, 0);
    float *columns = sums_.data(), *scales = column_scales_.data();
    // Four rows at a time share the loads and stores. Rows past the end are zeros.
    for (int i = 0; i < mass_.rows; i += 4) {
      const float* rows[4] = {mass_[i], mass_[i + 1], mass_[i + 2], mass_[i + 3]};
      Floats sums[4] = {};
      for (int j = 0; j < padded; j += lane_count)
        for (int r = 0; r < 4; ++r) sums[r] += load(rows[r] + j) * load(scales + j);
      float factors[4] = {};
      for (int r = 0; r < 4 && i + r < mass_.rows; ++r)
        factors[r] = row_scales_[i + r] = row_masses_[i + r] / total(sums[r]);
      for (int j = 0; j < padded; j += lane_count) {
        Floats sum = load(columns + j);
        for (int r = 0; r < 4; ++r) sum += factors[r] * load(rows[r] + j);
        store(columns + j, sum);
      }
    }
    for (int j = 0; j < mass_.columns; ++j) scales[j] = column_masses_[j] / columns[j];
  }

  Block mass_;  // the plan is row_scales_[i] * mass_[i][j] * column_scales_[j]
  std::vector<float> row_scales_, column_scales_, row_masses_, column_masses_, sums_;
};

// One class's part of a cell.
struct Part {
  std::span<const Node> rows;
  Block points, moves;  // centred; the result
  std::vector<float> mean;
  float share;
  Plan plan;  // from the hub class to this one
};

class CellSolver {
 public:
  void solve(Rows<const float> points, Cells cells, Node cell, float blur, int draws,
             std::uint64_t key, Rows<float> moves) {
    const int width = points.width, class_count = cells.classes.count();
    parts_.resize(class_count);
    float size = 0, spread = 0;
    for (int c = 0; c < class_count; ++c) {
      Part& part = parts_[c];
      part.rows = cells.members(c, cell, cell + 1);
      part.mean.resize(width);
      gather(points, part.rows, part.points);
      centre(part.points, part.mean.data());
      size += part.points.rows;
      for (int row = 0; row < part.points.rows; ++row)
        spread += dot(part.points[row], part.points[row], width);
    }
    if (size == 0) return;

    // The plans see centred classes, so each class first moves from its own mean to the cell's.
    std::vector<float> mean(width);
    for (Part& part : parts_) {
      part.share = part.rows.size() / size;
      add_scaled(mean.data(), part.share, part.mean.data(), width);
    }
    for (Part& part : parts_) {
      part.moves.reset(part.points.rows, width);
      add_scaled(part.mean.data(), -1, mean.data(), width);
      for (int row = 0; row < part.points.rows; ++row) {
        add_scaled(part.moves[row], -1, part.mean.data(), width);
        add_scaled(part.moves[row], part.share - 1, part.points[row], width);
      }
    }

    const float temperature = blur * std::max(spread / size, 1e-20f);
    const auto smaller = [](const Part& a, const Part& b) { return a.share < b.share; };
    Part& hub = *std::max_element(parts_.begin(), parts_.end(), smaller);
    std::vector<Part*> spokes;
    for (Part& part : parts_)
      if (&part != &hub && !part.rows.empty()) spokes.push_back(&part);
    std::uint64_t counter = 0;
    const auto fresh = [&] { return random_bits(key, counter++); };
    for (Part* spoke : spokes) {
      transpose(spoke->points, columns_);
      spoke->plan.solve(hub.points, spoke->points, columns_, temperature, fresh());
    }

    // Adds the partners that row i of the hub draws from every spoke but `own`.
    const auto add_company = [&](float* move, int i, const Part* own) {
      for (const Part* spoke : spokes) {
        if (spoke == own) continue;
        const int j = spoke->plan.draw_column(i, random_fraction(fresh()));
        add_scaled(move, spoke->share / draws, spoke->points[j], width);
      }
    };
    for (int draw = 0; draw < draws; ++draw) {
      for (int i = 0; i < hub.points.rows; ++i) add_company(hub.moves[i], i, &hub);
      for (Part* spoke : spokes) {
        spoke->plan.draw_rows(fresh(), drawn_);
        for (int j = 0; j < spoke->points.rows; ++j) {
          add_scaled(spoke->moves[j], hub.share / draws, hub.points[drawn_[j]], width);
          add_company(spoke->moves[j], drawn_[j], spoke);
        }
      }
    }
    for (const Part& part : parts_)
      for (int row = 0; row < part.points.rows; ++row)
        std::copy_n(part.moves[row], width, moves[part.rows[row]]);
  }

 private:
  std::vector<Part> parts_;
  Block columns_;
  std::vector<int> drawn_;
};

}  // namespace

template <>
void transport<this_level>(const Team& team, Rows<const float> points, Cells cells, float blur,
                           int draws, std::uint64_t key, Rows<float> moves) {
  std::vector<CellSolver> solvers(team.threads);
  team.for_each(cells.count, [&](Offset cell, int worker) {
    solvers[worker].solve(points, cells, cell, blur, draws, random_bits(key, cell), moves);
  });
}

}  // namespace fastfair::erasure
