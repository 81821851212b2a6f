#include "embedding/averaging.hpp"

#include <atomic>
#include <limits>
#include <numeric>
#include <ranges>
#include <thread>
#include <vector>

namespace fastfair {

void average(const Csr<float>& links, Half* signal, Half* spare, Offset width,
             std::span<const float> stays, float slack, const Team& team) {
  // Tasks hold equal numbers of rows plus entries, so hubs do not unbalance them. One takes some
  // 20 us from the cache: threads wait for each other after every round, for half a task.
  constexpr Offset bytes_per_task = 2 << 20;
  const Node rows = links.row_count();
  const Offset work_per_task = ceil_div(bytes_per_task, width * Offset{sizeof(Half)});
  const Offset tasks = ceil_div(links.starts.back() + rows, work_per_task);
  const auto first_row_of = [&](Offset task) {
    const auto all = std::views::iota(Node{0}, rows);
    const auto is_before = [&](Node row) { return links.starts[row] + row < task * work_per_task; };
    return Node(std::ranges::partition_point(all, is_before) - all.begin());
  };
  const double phantoms = double{slack} * links.starts.back() / rows;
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

  // All rounds share one team. Tasks start in order, so those of the last round are running or
  // done.
  std::atomic<Offset> done{0};
  team.for_each(std::ssize(stays) * tasks, [&](Offset task, int) {
    const Offset round = task / tasks;
    const Node begin = first_row_of(task % tasks), end = first_row_of(task % tasks + 1);
    if (round == 0) find_totals(begin, end);
    while (done.load(std::memory_order_acquire) < round * tasks) std::this_thread::yield();
    const Averaging job{.links = links,
                        .inverse_totals = inverse_totals.data(),
                        .signal = round % 2 ? spare : signal,
                        .out = round % 2 ? signal : spare,
                        .width = width,
                        .stay = stays[round]};
    dispatch([&]<Level level>() { average_rows<level>(job, begin, end); });
    done.fetch_add(1, std::memory_order_release);
  });
}

}  // namespace fastfair
