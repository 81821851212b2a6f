#include "core/team.hpp"

#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>
#include <vector>

namespace fastfair {

void Team::for_each(Offset tasks, const std::function<void(Offset, int)>& body) const {
  using Clock = std::chrono::steady_clock;
  constexpr auto check_period = std::chrono::milliseconds(50);  // each check waits for the GIL
  std::atomic<Offset> next_task{0};
  std::atomic<bool> failed{false};
  std::exception_ptr failure;

  auto work = [&](int worker) {
    try {
      auto last_check = Clock::now();
      while (!failed.load(std::memory_order_relaxed)) {
        const Offset task = next_task.fetch_add(1, std::memory_order_relaxed);
        if (task >= tasks) break;
        body(task, worker);
        if (worker == 0 && Clock::now() - last_check > check_period) {
          check_interrupt();
          last_check = Clock::now();
        }
      }
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  };

  std::vector<std::thread> helpers;
  helpers.reserve(threads);
  try {
    for (int worker = 1; worker < std::min<Offset>(threads, tasks); ++worker) {
      helpers.emplace_back(work, worker);
    }
  } catch (const std::system_error&) {
    // The system refused a thread. Results never depend on their number, so carry on with fewer.
  }
  work(0);
  for (auto& helper : helpers) helper.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace fastfair
