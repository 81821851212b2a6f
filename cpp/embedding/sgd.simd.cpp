// One step scores a centre row against a few entries and sampled zeros together, so the row is read
// once and the dot products share one reduction and one evaluation of the loss.
#include "embedding/sgd.hpp"

#include <algorithm>

#include "core/random.hpp"
#include "core/vector.hpp"

namespace fastfair {
namespace {

using Floats = Vector<float>;
using Quad = VectorOf<float, 16>::type;  // one value for each of four pairs
using IntQuad = VectorOf<std::int32_t, 16>::type;

#define INLINE inline __attribute__((always_inline))
#define UNROLLED _Pragma("GCC unroll 16")

template <int a, int b, int c, int d>
INLINE Quad pick(Quad low, Quad high) {
#ifdef __clang__
  return __builtin_shufflevector(low, high, a, b, c, d);
#else
  return __builtin_shuffle(low, high, IntQuad{a, b, c, d});
#endif
}

// Lane k of the result is the sum of the lanes of parts[k], for k < count.
template <int count>
INLINE Quad sum_each(const Floats* parts) {
  Quad quads[4] = {};
  UNROLLED for (int k = 0; k < count; ++k) quads[k] = fold(parts[k]);
  const Quad low = pick<0, 4, 1, 5>(quads[0], quads[1]) + pick<2, 6, 3, 7>(quads[0], quads[1]);
  const Quad high = pick<0, 4, 1, 5>(quads[2], quads[3]) + pick<2, 6, 3, 7>(quads[2], quads[3]);
  return pick<0, 1, 4, 5>(low, high) + pick<2, 3, 6, 7>(low, high);
}

template <int count>
constexpr Quad first_lanes = {count > 0, count > 1, count > 2, count > 3};

INLINE Quad at_least(Quad value, float bound) { return value < bound ? Quad{} + bound : value; }

// e^x for x <= 0, to a relative 4e-6. It stops at -80, short of where a float's exponent would
// wrap.
INLINE Quad exp_negative(Quad x) {
  const Quad twos = at_least(x, -80) * 1.44269504f;
  const IntQuad whole = __builtin_convertvector(twos - 0.5f, IntQuad);
  const Quad r = (twos - __builtin_convertvector(whole, Quad)) * 0.69314718f, r2 = r * r;
  const Quad series =
      (1 + r) + r2 * ((0.5f + r * (1.0f / 6)) + r2 * (1.0f / 24 + r * (1.0f / 120)));
  return reinterpret_cast<Quad>(reinterpret_cast<IntQuad>(series) + whole * (1 << 23));
}

// The slope of the loss in the score; adds the loss itself to `loss`.
template <bool logistic, bool is_entry>
INLINE Quad slope(Quad score, Quad target, Quad weight, float clip, Quad& loss) {
  if constexpr (logistic) {
    const Quad wrong = is_entry ? -score : score;  // the loss is log(1 + e^wrong)
    const Quad small = exp_negative(wrong < 0 ? wrong : -wrong);
    const Quad z = small / (2 + small), z2 = z * z;
    loss += weight * (at_least(wrong, 0) + 2 * z * (1 + z2 * (1.0f / 3 + z2 * (0.2f + z2 / 7))));
    return (is_entry ? -weight : weight) * (wrong < 0 ? small : Quad{} + 1) / (1 + small);
  } else {
    const Quad error = score - target;
    loss += weight * error * error;
    return weight * -at_least(-at_least(error, -clip), -clip);
  }
}

INLINE Floats root(Floats value) {
  for (int lane = 0; lane < lanes<float>; ++lane) value[lane] = __builtin_sqrtf(value[lane]);
  return value;
}

template <bool logistic, bool adagrad, bool with_zeros>
class TileTrainer {
 public:
  explicit TileTrainer(const TileJob& job)
      : job_(job), width_(job.width), stride_(adagrad ? 2 * job.width : job.width) {}

  double run() const {
    double loss = 0;
    const std::uint32_t strip_count = job_.strips.size();
    const std::uint32_t first = random_below(random_bits(job_.key, 0), strip_count);
    for (std::uint32_t turn = 0; turn < strip_count; ++turn) {
      const auto words = job_.strips[(first + turn) % strip_count].tile(job_.column_block);
      loss += run_steps(words.data(), words.data() + words.size(), random_bits(job_.key, turn + 1));
    }
    return loss;
  }

 private:
  // Successive steps take their zeros from a window that slides slowly along the shuffled list, so
  // each zero's row is fetched once and then used several times from the first-level cache.
  static constexpr int zero_window = 16;
  // Enough to hide the wait for memory; 12 would spill the first-level cache.
  static constexpr int steps_ahead = 5;
  static_assert(zero_window + steps_ahead < Table::zero_margin);

  float* center(Node slot) const { return job_.centers + slot * stride_; }
  float* context(Node slot) const { return job_.contexts + slot * stride_; }

  // The rows that a later step will need. A burst of prefetches would overflow the processor's
  // queue, so half of the rows are fetched along each of a step's two loops.
  struct Upcoming {
    static constexpr int half = (step::most_entries + 2) / 2;
    const float* rows[2 * half];

    INLINE void prefetch(int first, int column) const {
      UNROLLED for (int k = 0; k < half; ++k) __builtin_prefetch(rows[first + k] + column, 1);
    }
  };

  INLINE Upcoming upcoming(const std::uint32_t* words, Node zero) const {
    Upcoming later = {{center(step::slot(*words)), context(zero)}};
    // Repeating the last entry spares a branch on their number.
    UNROLLED for (int k = 1; k <= step::most_entries; ++k) {
      later.rows[k + 1] = context(words[std::min(k, step::size(*words))]);
    }
    return later;
  }

  double run_steps(const std::uint32_t* at, const std::uint32_t* end, std::uint64_t bits) const {
    const std::uint32_t cycle = with_zeros ? job_.zeros.size() - Table::zero_margin : 1;
    const Node* window = job_.zeros.data() + (with_zeros ? random_below(bits, cycle) : 0);
    const std::uint32_t* ahead = at;
    for (int skipped = 0; skipped < steps_ahead && ahead < end; ++skipped) {
      ahead += step::words(*ahead);
    }
    Quad loss = {};
    for (std::uint32_t turn = 0; at < end; ++turn, at += step::words(*at)) {
      const Node* zeros = nullptr;
      if constexpr (with_zeros) {
        window += turn % 2;
        if (window == job_.zeros.data() + cycle) window -= cycle;
        zeros = window + turn * 3 % zero_window;
      }
      const Upcoming later =
          upcoming(ahead < end ? ahead : at, with_zeros ? window[zero_window + steps_ahead] : 0);
      if (ahead < end) ahead += step::words(*ahead);
      loss += run_step<step::most_entries>(at, zeros, later);
    }
    return loss[0] + loss[1] + loss[2] + loss[3];
  }

  template <int entry_count>
  INLINE Quad run_step(const std::uint32_t* words, const Node* zeros, const Upcoming& later) const {
    if constexpr (entry_count > 1) {
      if (step::size(*words) < entry_count) return run_step<entry_count - 1>(words, zeros, later);
    }
    constexpr int zero_count = with_zeros ? step::zero_count(entry_count) : 0;
    constexpr int pairs = entry_count + zero_count;
    float* const row = center(step::slot(words[0]));
    float* others[pairs];
    UNROLLED for (int k = 0; k < pairs; ++k) {
      others[k] = context(k < entry_count ? words[1 + k] : zeros[k - entry_count]);
    }

    Floats products[pairs] = {};
    for (int column = 0; column < width_; column += lanes<float>) {
      later.prefetch(0, column);
      const Floats own = load(row + column);
      UNROLLED for (int k = 0; k < pairs; ++k) products[k] += own * load(others[k] + column);
    }

    Quad loss = {};
    float slopes[pairs];
    entry_slopes<entry_count>(products, words + 1 + entry_count, slopes, loss);
    if constexpr (with_zeros) {
      const Quad weights =
          first_lanes<zero_count> * (job_.objective.zero_weight * entry_count / zero_count);
      const Quad found = slope<logistic, false>(sum_each<zero_count>(products + entry_count),
                                                Quad{}, weights, job_.objective.clip, loss);
      UNROLLED for (int k = 0; k < zero_count; ++k) slopes[entry_count + k] = found[k];
    }
    update<pairs>(row, others, slopes, later);
    return loss;
  }

  template <int count>
  INLINE void entry_slopes(const Floats* products, const std::uint32_t* goal_words, float* slopes,
                           Quad& loss) const {
    static_assert(count <= 4);
    IntQuad goals;
    std::memcpy(&goals, goal_words, sizeof goals);
    const Quad targets = __builtin_convertvector(goals >> 16, Quad) * step::target_unit;
    const Quad weights =
        __builtin_convertvector(goals & 0xFFFF, Quad) * (first_lanes<count> * step::weight_unit);
    const Quad found = slope<logistic, true>(sum_each<count>(products), targets, weights,
                                             job_.objective.clip, loss);
    UNROLLED for (int k = 0; k < count; ++k) slopes[k] = found[k];
  }

  template <int pairs>
  INLINE void update(float* row, float* const* others, const float* slopes,
                     const Upcoming& later) const {
    const int width = width_;
    const float *center_rates = job_.rates, *context_rates = center_rates + width;
    const float* shrink = context_rates + width;
    for (int column = 0; column < width; column += lanes<float>) {
      later.prefetch(Upcoming::half, column);
      const Floats own = load(row + column), context_rate = load(context_rates + column);
      const Floats pull = own * context_rate, keep = 1 - load(shrink + column) * float{pairs};
      Floats gradient = {};
      UNROLLED for (int k = 0; k < pairs; ++k) {
        float* const place = others[k] + column;
        const Floats other = load(place), kept = k == 0 ? other * keep : other;
        gradient = k == 0 ? slopes[k] * other : gradient + slopes[k] * other;
        if constexpr (adagrad) {
          descend(place, kept, slopes[k] * own, context_rate);
        } else {
          store(place, kept - slopes[k] * pull);
        }
      }
      descend(row + column, own * keep, gradient, load(center_rates + column));
    }
  }

  INLINE void descend(float* place, Floats value, Floats gradient, Floats rate) const {
    if constexpr (adagrad) {
      const Floats squares = load(place + width_) + gradient * gradient;
      store(place + width_, squares);
      rate /= root(squares);
    }
    store(place, value - rate * gradient);
  }

  const TileJob job_;
  const int width_;
  const Offset stride_;
};

template <bool... chosen, class... Flags>
double run_trainer(const TileJob& job, bool flag, Flags... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return flag ? TileTrainer<chosen..., true>(job).run()
                : TileTrainer<chosen..., false>(job).run();
  } else {
    return flag ? run_trainer<chosen..., true>(job, rest...)
                : run_trainer<chosen..., false>(job, rest...);
  }
}

}  // namespace

template <>
double train_tile<this_level>(const TileJob& job) {
  const Objective objective = job.objective;
  return run_trainer(job, objective.logistic, objective.adagrad,
                     objective.zero_weight > 0 && !job.zeros.empty());
}

}  // namespace fastfair
