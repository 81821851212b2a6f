// What the binding files share. Only this folder sees pybind11.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "core/matrix.hpp"
#include "core/team.hpp"
#include "core/types.hpp"

namespace fastfair::bindings {

namespace py = pybind11;
using namespace py::literals;

// Mark an array that a kernel writes to with noconvert(), or the kernel may update a copy.
template <class T>
using Array = py::array_t<T, py::array::c_style>;

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::span<T> mutable_view(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

// An array whose rows may lie apart, such as some columns of a wider one.
template <class T>
using Strided = py::array_t<T, 0>;

template <class T>
Matrix<T> matrix(Strided<T>& array) {
  // The strides of an empty array or of a single column say nothing.
  require(array.ndim() == 2 &&
              (array.size() == 0 || array.shape(1) == 1 || array.strides(1) == sizeof(T)),
          "expected a matrix whose rows are contiguous");
  return {array.mutable_data(), array.shape(0), array.shape(1),
          array.strides(0) / Offset{sizeof(T)}};
}

// Whether every item is in [low, high). No early exit, so that the loop vectorises.
inline bool all_within(std::span<const Node> items, Node low, Node high) {
  int outside = 0;
  for (const Node item : items) outside |= (item < low) | (item >= high);
  return !outside;
}

// Calls work(team) with the GIL released. Ctrl-C reaches the team between its tasks.
template <class Work>
decltype(auto) without_gil(int threads, Work&& work) {
  require(threads >= 1, "threads must be at least 1");
  const Team team{threads, [] {
                    py::gil_scoped_acquire gil;
                    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                  }};
  py::gil_scoped_release released;
  return work(team);
}

// A CSR matrix whose structure has been checked, and the arrays that keep it alive.
template <class Value>
class CheckedCsr {
 public:
  CheckedCsr(Array<Offset> starts, Array<Node> columns, Array<Value> values, Node column_count)
      : starts_(starts),
        columns_(columns),
        values_(values),
        csr_{view(starts), view(columns), view(values), column_count} {
    require(starts.size() >= 1 && starts.size() <= std::numeric_limits<Node>::max() &&
                column_count >= 0 && values.size() == columns.size() && csr_.starts[0] == 0 &&
                csr_.starts.back() == columns.size() &&
                std::is_sorted(csr_.starts.begin(), csr_.starts.end()),
            "malformed CSR matrix: its row offsets do not fit its entries");
    require(all_within(csr_.columns, 0, column_count),
            "malformed CSR matrix: a column index is out of range");
  }

  const Csr<Value>& operator*() const { return csr_; }
  const Csr<Value>* operator->() const { return &csr_; }

 private:
  Array<Offset> starts_;
  Array<Node> columns_;
  Array<Value> values_;
  Csr<Value> csr_;
};

void bind_erasure(py::module_& module);
void bind_gnn(py::module_& module);
void bind_inputs(py::module_& module);
void bind_recommending(py::module_& module);
void bind_smoothing(py::module_& module);
void bind_spectral(py::module_& module);
void bind_training(py::module_& module);
void bind_walks(py::module_& module);

}  // namespace fastfair::bindings
