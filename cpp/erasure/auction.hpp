// Bertsekas's auction for the assignment problem, for the *.simd.cpp files.
//
// A row bids for the column with the best gain less price, and raises that price by its lead over
// the second best, plus a step. At the end every row is within one step of its best choice, so the
// total gain is within rows * step of the optimum.
#pragma once

#include <cmath>
#include <limits>
#include <numeric>

#include "erasure/dense.hpp"

namespace fastfair::erasure {
namespace {

class Auction {
 public:
  // For each column of the square matrix, the row that won it.
  std::span<const int> solve(const Block& gains) {
    const int size = gains.rows;
    prices_.assign(gains.padded_columns, infinity);  // nobody bids for the padding
    owners_.resize(size);
    std::iota(owners_.begin(), owners_.end(), 0);
    const float spread = start_prices(gains);
    if (!(spread > 0 && spread < infinity)) return owners_;
    // A coarse round finds the prices roughly, which spares the fine one long price wars. A third
    // round, at 0.005, brings partners no closer.
    for (const float step : {0.3f, 0.04f}) round(gains, step * spread);
    return owners_;
  }

 private:
  static constexpr float infinity = std::numeric_limits<float>::infinity();
  std::vector<float> prices_;
  std::vector<int> owners_, waiting_;

  // Prices start at the columns' means. Returns the deviation of the gains once the means of rows
  // and columns, which no assignment can change, are taken out; 0 if that is only rounding.
  float start_prices(const Block& gains) {
    const int size = gains.rows;
    std::fill_n(prices_.begin(), size, 0.f);
    for (int row = 0; row < size; ++row) add_scaled(prices_.data(), 1.f / size, gains[row], size);
    double variance = 0, scale = 0;
    const int stride = 1 + size / 32;  // some rows will do: the result only scales the steps
    for (int row = 0; row < size; row += stride) {
      double sum = 0, squares = 0;
      for (int column = 0; column < size; ++column) {
        const double net = gains[row][column] - prices_[column];
        sum += net, squares += net * net;
      }
      variance += (squares - sum * sum / size) / size;
    }
    for (int column = 0; column < size; ++column)
      scale = std::max<double>(scale, std::abs(prices_[column]));
    const double spread = std::sqrt(variance / ceil_div(size, stride));
    return spread > 1e-5 * scale ? static_cast<float>(spread) : 0;
  }

  void round(const Block& gains, float step) {
    std::fill(owners_.begin(), owners_.end(), -1);
    waiting_.resize(gains.rows);
    std::iota(waiting_.begin(), waiting_.end(), 0);
    // Steps that drown in rounding could go on for ever. Whoever is left takes a free column.
    for (Offset bids = Offset(gains.rows) * 200; !waiting_.empty() && bids > 0; --bids) {
      const int column = bid(gains[waiting_.back()], gains.rows, step);
      std::swap(owners_[column], waiting_.back());
      if (waiting_.back() < 0) waiting_.pop_back();
    }
    for (int& owner : owners_)
      if (owner < 0) owner = waiting_.back(), waiting_.pop_back();
  }

  int bid(const float* gains, int size, float step) {
    Floats best = Floats{} - infinity, second = best;
    Vector<int> where{};
    for (int at = 0; at < size; at += lane_count) {
      const Floats net = load(gains + at) - load(prices_.data() + at);
      const auto better = net > best;
      const Floats beaten = better ? best : net;
      second = beaten > second ? beaten : second;
      where = better ? Vector<int>{} + at : where;
      best = better ? net : best;
    }
    const float top = largest(best);
    int lane = 0;
    for (int other = lane_count - 1; other >= 0; --other) lane = best[other] == top ? other : lane;
    best[lane] = second[lane];
    const int column = std::min(where[lane] + lane, size - 1);
    prices_[column] += top - largest(best) + step;
    return column;
  }
};

}  // namespace
}  // namespace fastfair::erasure
