#include "bindings/common.hpp"
#include "erasure/blending.hpp"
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
                Array<Node> right_list, const Array<Offset>& starts, int cell_size, int leading,
                int threads) {
  const auto ours = listed_rows(left, left_list), theirs = listed_rows(right, right_list);
  const auto bounds = view(starts);
  require(ours.width == theirs.width && ours.size() == theirs.size(),
          "the two sets differ in width or length");
  require(!bounds.empty() && bounds.front() == 0 && bounds.back() == ours.size() &&
              std::is_sorted(bounds.begin(), bounds.end()),
          "the starts do not fit the lists");
  require(cell_size >= 1 && cell_size <= 8192, "a cell holds from 1 to 8,192 rows");
  require(leading >= 0 && leading <= ours.width, "there are not so many columns");
  without_gil(threads, [&](const Team& team) {
    dispatch([&]<Level level>() {
      erasure::match<level>(team, ours, theirs, bounds, cell_size, leading);
    });
  });
}

void blend_rows(const Array<float>& points, const CheckedCsr<float>& teams,
                const Array<Node>& team_of, const Array<float>& centre, float blend,
                Array<float> seats, int threads) {
  const Offset count = teams->column_count;
  require(team_of.size() == count && points.size() == count * centre.size() &&
              seats.size() == points.size(),
          "the teams, the centre and the seats do not fit the points");
  float* out = seats.mutable_data();
  without_gil(threads, [&](const Team& team) {
    dispatch([&]<Level level>() {
      erasure::blend_rows<level>(team, points.data(), *teams, view(team_of), view(centre), blend,
                                 out);
    });
  });
}

}  // namespace

void bind_erasure(py::module_& module) {
  module.def("match_rows", match_rows, "left"_a, "left_list"_a.noconvert(), "right"_a,
             "right_list"_a.noconvert(), "starts"_a, "cell_size"_a, "leading"_a, "threads"_a);
  module.def("blend_rows", blend_rows, "points"_a, "teams"_a, "team_of"_a, "centre"_a, "blend"_a,
             "seats"_a.noconvert(), "threads"_a);
}

}  // namespace fastfair::bindings
