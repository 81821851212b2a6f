// Threads that live for one loop. None outlives a call, so a process may fork between calls.
#pragma once

#include <algorithm>
#include <functional>

#include "core/types.hpp"

namespace fastfair {

// For a pass with little work in a row: enough rows that taking a task costs nothing beside them.
constexpr Offset rows_per_task = 1024;

struct Team {
  int threads = 1;
  // Called now and then on the calling thread, between tasks. It throws to stop the loop, so a
  // task should take well under a second.
  std::function<void()> check_interrupt;

  // Runs body(task, worker) for every task in [0, tasks), with worker < threads. Tasks start in
  // order, and one that has started runs to its end. The first exception is rethrown after the
  // join.
  void for_each(Offset tasks, const std::function<void(Offset, int)>& body) const;

  // Runs body(begin, end, worker) over [0, count) in chunks that do not depend on `threads`.
  template <class Body>
  void for_chunks(Offset count, Offset chunk, Body&& body) const {
    for_each(ceil_div(count, chunk), [&](Offset task, int worker) {
      body(task * chunk, std::min(count, (task + 1) * chunk), worker);
    });
  }
};

}  // namespace fastfair
