#include "bindings/common.hpp"
#include "erasure/matching.hpp"

namespace fastfair::bindings {
namespace {

erasure::Rows listed_rows(const Array<float>& matrix, Array<Node>& list) {
  constexpr auto most = std::numeric_limits<Node>::max();
  require(matrix.ndim() == 2 && matrix.shape(0) <= most && matrix.shape(1) <= most &&
              list.size() <= most,
          "expected a matrix");
  require(all_within(view(list), 0, Node(matrix.shape(0))), "a listed row is out of range");
  return {matrix.data(), int(matrix.shape(1)), mutable_view(list)};
}

void match_rows(const Array<float>& left, Array<Node> left_list, const Array<float>& right,
                Array<Node> right_list, const Array<Offset>& starts, int cell_size, int threads) {
  const auto ours = listed_rows(left, left_list), theirs = listed_rows(right, right_list);
  const auto bounds = view(starts);
  require(ours.width == theirs.width && ours.size() == theirs.size(),
          "the two sets differ in width or length");
  require(!bounds.empty() && bounds.front() == 0 && bounds.back() == ours.size() &&
              std::is_sorted(bounds.begin(), bounds.end()),
          "the starts do not fit the lists");
  require(cell_size >= 1 && cell_size <= 8192, "a cell holds from 1 to 8,192 rows");
  without_gil(threads, [&](const Team& team) {
    dispatch([&]<Level level>() { erasure::match<level>(team, ours, theirs, bounds, cell_size); });
  });
}

}  // namespace

void bind_erasure(py::module_& module) {
  module.def("match_rows", match_rows, "left"_a, "left_list"_a.noconvert(), "right"_a,
             "right_list"_a.noconvert(), "starts"_a, "cell_size"_a, "threads"_a);
}

}  // namespace fastfair::bindings
