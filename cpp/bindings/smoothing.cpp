// The linear steps around training, on matrices of halves.
#include <pybind11/stl.h>

#include "bindings/common.hpp"
#include "embedding/averaging.hpp"
#include "embedding/turning.hpp"

namespace fastfair::bindings {
namespace {

void average_signal(const CheckedCsr<float>& links, Array<Half> signal, Array<Half> spare,
                    const std::vector<float>& stays, float slack, bool coarse, int threads) {
  require(signal.ndim() == 2 && signal.shape(0) == links->row_count() &&
              signal.shape(0) == links->column_count && spare.size() == signal.size() &&
              signal.size() > 0 && signal.shape(1) % column_multiple == 0,
          "the signal does not fit the links");
  without_gil(threads, [&](const Team& team) {
    average(*links, signal.mutable_data(), spare.mutable_data(), signal.shape(1),
            {stays, slack, coarse}, team);
  });
}

template <class Item>
void bind_turning(py::module_& module) {
  module.def(
      "turn_rows",
      [](Strided<Half> rows, const Array<float>& mean, const Array<float>& turn,
         const std::optional<Array<float>>& last, Strided<Item> out, int threads) {
        const auto source = matrix(rows);
        const auto target = matrix(out);
        const Offset dim = source.width;
        require(dim > 0 && mean.size() == dim && turn.size() == dim * dim && target.width == dim &&
                    target.rows == source.rows && (!last || last->size() == source.rows),
                "the rows do not fit the turn");
        without_gil(threads, [&](const Team& team) {
          turn_all(Turn(turn.data(), mean.data(), dim), source, last ? last->data() : nullptr,
                   target, team);
        });
      },
      "rows"_a.noconvert(), "mean"_a, "turn"_a, "last"_a, "out"_a.noconvert(), "threads"_a);
}

}  // namespace

void bind_smoothing(py::module_& module) {
  module.attr("COLUMN_MULTIPLE") = column_multiple;
  module.def("average", &average_signal, "links"_a, "signal"_a.noconvert(), "spare"_a.noconvert(),
             "stays"_a, "slack"_a, "coarse"_a, "threads"_a);
  bind_turning<Half>(module);
  bind_turning<float>(module);
}

}  // namespace fastfair::bindings
