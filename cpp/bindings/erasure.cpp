#include "bindings/common.hpp"
#include "erasure/cells.hpp"

namespace fastfair::bindings {
namespace {

using namespace erasure;

template <class Scalar>
Rows<const Scalar> rows_of(const Array<Scalar>& array) {
  constexpr auto most = std::numeric_limits<Node>::max();
  require(array.ndim() == 2 && array.shape(0) <= most && array.shape(1) <= most,
          "expected a matrix");
  return {array.data(), Node(array.shape(0)), int(array.shape(1))};
}

template <class Scalar>
Rows<Scalar> output(Array<Scalar>& array, Node count, int width) {
  const auto rows = rows_of(array);
  require(rows.count == count && rows.width == width, "the output has the wrong shape");
  return {array.mutable_data(), count, width};
}

Classes classes_of(Array<Node>& order, const Array<Offset>& starts, Node row_count) {
  const Classes classes{mutable_view(order), view(starts)};
  require(starts.size() >= 2 && classes.starts[0] == 0 && classes.starts.back() == row_count &&
              order.size() == row_count &&
              std::is_sorted(classes.starts.begin(), classes.starts.end()),
          "the classes do not fit the rows");
  std::vector<bool> seen(row_count);
  for (const Node row : classes.order) {
    require(row >= 0 && row < row_count && !seen[row], "the order must hold every row once");
    seen[row] = true;
  }
  return classes;
}

Cells cells_of(Array<Node>& order, const Array<Offset>& starts, Node row_count, Node count) {
  require(count >= 1 && count <= row_count, "there must be between one cell and one for each row");
  return {classes_of(order, starts, row_count), count};
}

void advance_rows(const Array<float>& points, const Array<float>& moves, const Array<Node>& codes,
                  const Array<float>& steps, const Array<float>& shifts, bool unit,
                  Array<float> out, Array<double> sums, int threads) {
  const auto from = rows_of(points), by = rows_of(moves), less = rows_of(shifts);
  require(by.count == from.count && by.width == from.width && codes.size() == from.count &&
              less.width == from.width && steps.size() == less.count,
          "the moves, codes, steps and shifts do not fit the points");
  for (const Node code : view(codes)) require(code >= 0 && code < less.count, "no such class");
  const auto to = output(out, from.count, from.width);
  const auto totals = output(sums, less.count, from.width);
  without_gil(threads, [&](const Team& team) {
    dispatch([&]<Level level>() {
      advance<level>(team, from, by, view(codes), view(steps), less, unit, to, totals);
    });
  });
}

void map_rows(const Array<float>& points, Array<Node> order, const Array<Offset>& starts,
              const Array<float>& maps, Array<float> out, int threads) {
  const auto from = rows_of(points), matrices = rows_of(maps);
  const Classes classes = classes_of(order, starts, from.count);
  require(matrices.width == from.width && matrices.count == Offset(classes.count()) * from.width,
          "expected one square map for each class");
  const auto to = output(out, from.count, from.width);
  without_gil(threads, [&](const Team& team) {
    dispatch([&]<Level level>() { map_classes<level>(team, from, classes, matrices, to); });
  });
}

void partition_rows(const Array<float>& points, Array<Node> order, const Array<Offset>& starts,
                    Node cell_count, std::uint64_t key, int threads) {
  const auto from = rows_of(points);
  const Cells cells = cells_of(order, starts, from.count, cell_count);
  without_gil(threads, [&](const Team& team) {
    dispatch([&]<Level level>() { partition<level>(team, from, cells, key); });
  });
}

void transport_rows(const Array<float>& points, Array<Node> order, const Array<Offset>& starts,
                    Node cell_count, float blur, int draws, std::uint64_t key, Array<float> moves,
                    int threads) {
  const auto from = rows_of(points);
  const Cells cells = cells_of(order, starts, from.count, cell_count);
  require(blur > 1e-6f && draws >= 1, "blur must be above 1e-6, and draws at least 1");
  const auto to = output(moves, from.count, from.width);
  without_gil(threads, [&](const Team& team) {
    dispatch([&]<Level level>() { transport<level>(team, from, cells, blur, draws, key, to); });
  });
}

}  // namespace

void bind_erasure(py::module_& module) {
  module.def("advance_rows", advance_rows, "points"_a, "moves"_a, "codes"_a, "steps"_a, "shifts"_a,
             "unit"_a, "out"_a.noconvert(), "sums"_a.noconvert(), "threads"_a);
  module.def("map_rows", map_rows, "points"_a, "order"_a, "starts"_a, "maps"_a, "out"_a.noconvert(),
             "threads"_a);
  module.def("partition_rows", partition_rows, "points"_a, "order"_a.noconvert(), "starts"_a,
             "cell_count"_a, "key"_a, "threads"_a);
  module.def("transport_rows", transport_rows, "points"_a, "order"_a, "starts"_a, "cell_count"_a,
             "blur"_a, "draws"_a, "key"_a, "moves"_a.noconvert(), "threads"_a);
}

}  // namespace fastfair::bindings
