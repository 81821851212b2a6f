#include "erasure/matching.hpp"

#include <bit>
#include <utility>

#include "core/random.hpp"
#include "erasure/auction.hpp"

namespace fastfair::erasure {
namespace {

// Equally many rows of both sets, to be paired with each other.
struct Problem {
  Rows left, right;

  Offset size() const { return left.size(); }
  Problem part(Offset begin, Offset end) const {
    return {left.part(begin, end), right.part(begin, end)};
  }
};

constexpr Offset cached_rows = 8192;  // of each set, which then stay in the cache

// Sorts like the pair (height, place).
std::uint64_t sort_key(float height, Offset place) {
  const auto bits = std::bit_cast<std::int32_t>(height);
  return std::uint64_t(std::uint32_t(bits ^ ((bits >> 31) | INT32_MIN))) << 32 | place;
}

// One thread's working memory.
class Matcher {
 public:
  explicit Matcher(int leading) : leading_(leading) {}

  // Moves the rows that lie low along the main axis to the front of both lists.
  std::pair<Problem, Problem> halve(Problem problem) {
    const Offset middle = problem.size() / 2;
    const int width = problem.size() > cached_rows ? leading_ : problem.left.width;
    find_axis(problem, width);
    for (const Rows rows : {problem.left, problem.right}) {
      heights_.resize(rows.size());
      for (Offset at = 0; at < rows.size(); ++at) {
        if (at + rows_ahead < rows.size()) prefetch(rows[at + rows_ahead], width);
        heights_[at] = sort_key(dot(rows[at], axis_.data(), width), at);
      }
      // Each half keeps the order of the list, so that order alone decides between equal rows.
      const auto median = ranked(middle);
      list_.assign(rows.list.begin(), rows.list.end());
      Offset next[] = {0, middle};
      for (Offset at = 0; at < rows.size(); ++at)
        rows.list[next[heights_[at] >= median]++] = list_[at];
    }
    return {problem.part(0, middle), problem.part(middle, problem.size())};
  }

  void solve(Problem problem, int cell_size) {
    if (problem.size() > cell_size) {
      const auto [low, high] = halve(problem);
      solve(low, cell_size);
      solve(high, cell_size);
    } else if (problem.size() > 1) {
      gather_centred(problem.left, 1, problem.left.width, left_);
      gather_centred(problem.right, 1, problem.right.width, right_);
      multiply(left_, right_, panels_, gains_);
      products_to_gains();
      list_.assign(problem.left.list.begin(), problem.left.list.end());
      std::ranges::transform(auction_.solve(gains_), problem.left.list.begin(),
                             [&](int row) { return list_[row]; });
    }
  }

 private:
  int leading_;
  Block left_, right_, panels_, gains_;
  Auction auction_;
  std::vector<float> axis_, next_;
  std::vector<std::uint64_t> heights_, close_;
  std::vector<Node> list_;

  // The height of the given rank. Counting by the leading bits has no branch to mispredict, and
  // leaves few heights to search.
  std::uint64_t ranked(Offset rank) {
    const auto [low, high] = std::ranges::minmax(heights_);
    const int shift = std::max<int>(std::bit_width(high - low), 8) - 8;
    Offset counts[256] = {};
    for (const std::uint64_t height : heights_) ++counts[(height - low) >> shift];
    std::uint64_t bucket = 0;
    while (rank >= counts[bucket]) rank -= counts[bucket++];
    close_.resize(counts[bucket] + 1);
    Offset found = 0;
    for (const std::uint64_t height : heights_) {
      close_[found] = height;
      found += (height - low) >> shift == bucket;
    }
    std::nth_element(close_.begin(), close_.begin() + rank, close_.begin() + found);
    return close_[rank];
  }

  // A gain is minus a distance. Squared distances would spread the harm over all the rows, which
  // keeps fewer of their nearest neighbours.
  void products_to_gains() {
    const int size = gains_.rows, width = left_.columns;
    next_.resize(size);
    for (int at = 0; at < size; ++at) next_[at] = dot(right_[at], right_[at], width);
    const float* __restrict squares = next_.data();
    for (int row = 0; row < size; ++row) {
      const float own = dot(left_[row], left_[row], width);
      float* __restrict gains = gains_[row];
      for (int at = 0; at < size; ++at)
        gains[at] = -std::sqrt(std::abs(own + squares[at] - 2 * gains[at]));
    }
  }

  void gather_centred(Rows rows, Offset stride, int width, Block& block) {
    block.reshape(static_cast<int>(rows.size() / stride), width);
    next_.assign(width, 0);
    for (int at = 0; at < block.rows; ++at) {
      if (at + rows_ahead < block.rows) prefetch(rows[(at + rows_ahead) * stride], width);
      std::copy_n(rows[at * stride], width, block[at]);
      add_scaled(next_.data(), 1.f / block.rows, block[at], width);
    }
    for (int at = 0; at < block.rows; ++at) add_scaled(block[at], -1, next_.data(), width);
  }

  // Power iteration on a sample of about 4 sqrt(n) rows, so that it costs less than the split. Each
  // set is centred alone: along the axis that separates the two, their halves would have nothing in
  // common.
  void find_axis(Problem problem, int width) {
    const Offset stride = 1 + static_cast<Offset>(std::sqrt(problem.size()) / 4);
    gather_centred(problem.left, stride, width, left_);
    gather_centred(problem.right, stride, width, right_);
    axis_.resize(width);
    for (int k = 0; k < width; ++k) axis_[k] = random_fraction(random_bits(stride, k)) - 0.5f;
    constexpr int iterations = 4;  // partners end 2% further apart with 1, and no closer with 16
    for (int iteration = 0; iteration < iterations; ++iteration) {
      next_.assign(width, 0);
      for (const Block* sample : {&left_, &right_})
        for (int row = 0; row < sample->rows; ++row)
          add_scaled(next_.data(), dot((*sample)[row], axis_.data(), width), (*sample)[row], width);
      const float length = std::sqrt(dot(next_.data(), next_.data(), width));
      if (!(length > 1e-15f)) break;
      for (int k = 0; k < width; ++k) axis_[k] = next_[k] / length;
    }
  }
};

}  // namespace

template <>
void match<this_level>(const Team& team, Rows left, Rows right, std::span<const Offset> starts,
                       int cell_size, int leading) {
  // One task finishes a problem of this size, whose rows stay in the cache meanwhile. The halves
  // are the same whoever makes them, so this has no bearing on the result.
  const Offset task_size =
      std::max<Offset>(cell_size, std::min<Offset>(left.size() / team.threads / 2, cached_rows));
  std::vector<Matcher> matchers;
  for (int worker = 0; worker < team.threads; ++worker) matchers.emplace_back(leading);
  std::vector<Problem> large, small;
  const auto file = [&](Problem problem) {
    (problem.size() > task_size ? large : small).push_back(problem);
  };
  for (std::size_t at = 1; at < starts.size(); ++at)
    file(Problem{left, right}.part(starts[at - 1], starts[at]));
  while (!large.empty()) {
    std::vector<std::pair<Problem, Problem>> halves(large.size());
    team.for_each(large.size(),
                  [&](Offset at, int worker) { halves[at] = matchers[worker].halve(large[at]); });
    large.clear();
    for (const auto& [low, high] : halves) file(low), file(high);
  }
  team.for_each(small.size(),
                [&](Offset at, int worker) { matchers[worker].solve(small[at], cell_size); });
}

}  // namespace fastfair::erasure
