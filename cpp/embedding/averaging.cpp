#include "embedding/averaging.hpp"

#include <atomic>
#include <limits>
#include <numeric>
#include <thread>
#include <vector>

namespace fastfair {

void average(const Csr<float>& links, Half* signal, Half* spare, Offset width, AveragingPlan plan,
             const Team& team) {
  // A task takes some 20 us from the cache: threads wait for each other after every round, for half
  // a task.
  constexpr Offset bytes_per_task = 2 << 20;
  const Node rows = links.row_count();
  const Offset work_per_task = ceil_div(bytes_per_task, width * Offset{sizeof(Half)});
  const Offset tasks = ceil_div(links.starts.back() + rows, work_per_task);
  const auto first_row_of = [&](Offset task) { return links.row_after(task * work_per_task); };
  const double phantoms = double{plan.slack} * links.starts.back() / rows;
  std::vector<float> inverse_totals(rows);
  const auto find_totals = [&](Node begin, Node end) {
    for (Node row = begin; row < end; ++row) {
      const float* weights = links.values.data();
      const double total = std::reduce(weights + links.starts[row], weights + links.starts[row + 1],
                                       0.0, [](double left, double right) { return left + right; });
      const double degree = links.starts[row + 1] - links.starts[row];
      const double inverse = degree > 0 ? degree / (degree + phantoms) / total : 0;
      inverse_totals[row] = std::min<double>(inverse, std::numeric_limits<float>::max());
    }
  };

  // Quarters go to and fro between the two halves of `spare`.
  const Offset rounds = std::ssize(plan.stays);
  Half* const halves[] = {signal, spare};
  Quarter* const quarters[] = {reinterpret_cast<Quarter*>(spare),
                               reinterpret_cast<Quarter*>(spare) + rows * width};
  const auto run = [&]<Level level>(Offset round, Node begin, Node end) {
    const auto from_to = [&]<class In, class Out>(const In* in, Out* out) {
      average_rows<level>(
          Averaging<In, Out>{links, inverse_totals.data(), in, out, width, plan.stays[round]},
          begin, end);
    };
    if (round < 0) {
      find_totals(begin, end);
      if (plan.coarse) {
        to_quarters<level>(signal + begin * width, quarters[0] + begin * width,
                           (end - begin) * width);
      }
    } else if (!plan.coarse) {
      from_to(halves[round % 2], halves[1 - round % 2]);
    } else if (round + 1 < rounds) {
      from_to(quarters[round % 2], quarters[1 - round % 2]);
    } else {
      from_to(quarters[round % 2], signal);
    }
  };

  // One team runs the preparation and all rounds. Tasks start in order, so those that a task waits
  // for are running or done.
  std::atomic<Offset> done{0};
  team.for_each((1 + rounds) * tasks, [&](Offset task, int) {
    const Node begin = first_row_of(task % tasks), end = first_row_of(task % tasks + 1);
    while (done.load(std::memory_order_acquire) < task / tasks * tasks) std::this_thread::yield();
    dispatch([&]<Level level>() { run.template operator()<level>(task / tasks - 1, begin, end); });
    done.fetch_add(1, std::memory_order_release);
  });
  if (!plan.coarse && rounds % 2) std::copy_n(spare, rows * width, signal);
}

}  // namespace fastfair
