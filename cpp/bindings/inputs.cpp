#include <pybind11/stl.h>

#include <memory>
#include <optional>
#include <tuple>

#include "bindings/common.hpp"
#include "inputs/assembly.hpp"
#include "inputs/survey.hpp"
#include "inputs/text_ids.hpp"

namespace fastfair::bindings {
namespace {

using Assembled = std::tuple<Array<Offset>, Array<Node>, Array<float>, Offset>;
using TextChunks = std::vector<std::pair<Array<std::int32_t>, Array<std::uint8_t>>>;

template <class Entry>
Assembled assemble(const inputs::Edges& edges, Node node_count, int threads) {
  // NumPy asks for huge pages, which makes a large workspace several times quicker to fill.
  const std::size_t room = edges.sources.size() * (1 + edges.undirected);
  Array<std::uint8_t> workspace(room * sizeof(Entry));
  const std::span entries{reinterpret_cast<Entry*>(workspace.mutable_data()), room};
  Array<Offset> starts(Offset{node_count} + 1);
  const auto start_view = mutable_view(starts);
  const auto assembly = without_gil(threads, [&](const Team& team) {
    return std::make_unique<inputs::Assembly<Entry>>(edges, entries, start_view, team);
  });
  Array<Node> columns(start_view.back());
  Array<float> values(start_view.back());
  const auto column_view = mutable_view(columns);
  const auto value_view = mutable_view(values);
  without_gil(threads, [&](const Team& team) { assembly->write(column_view, value_view, team); });
  return {starts, columns, values, assembly->repeats()};
}

// Arrow's chunks, checked and cut into pieces that are each a short task, and their total length.
std::pair<std::vector<inputs::Strings>, Offset> pieces_of(const TextChunks& chunks) {
  constexpr Offset piece_size = inputs::strings_per_task;
  std::vector<inputs::Strings> pieces;
  Offset total = 0;
  for (const auto& [offset_array, bytes] : chunks) {
    const auto offsets = view(offset_array);
    require(!offsets.empty() && offsets.front() >= 0 && offsets.back() <= bytes.size() &&
                std::ranges::is_sorted(offsets),
            "malformed text column: its offsets do not fit its bytes");
    for (Offset begin = 0, count = offsets.size() - 1; begin < count; begin += piece_size) {
      pieces.push_back({offsets.subspan(begin, std::min(piece_size, count - begin) + 1),
                        reinterpret_cast<const char*>(bytes.data()), total});
      total += pieces.back().size();
    }
  }
  return {pieces, total};
}

std::optional<Array<std::int64_t>> plain_integers(const TextChunks& chunks, int threads) {
  const auto column = pieces_of(chunks);
  Array<std::int64_t> numbers(column.second);
  const auto number_view = mutable_view(numbers);
  const bool plain = without_gil(threads, [&](const Team& team) {
    return inputs::parse_plain_integers(column.first, number_view, team);
  });
  return plain ? std::optional(numbers) : std::nullopt;
}

std::tuple<Array<Offset>, py::bytes, Array<Node>> number_strings(const TextChunks& chunks,
                                                                 int threads) {
  const auto column = pieces_of(chunks);
  Array<Node> codes(column.second);
  const auto code_view = mutable_view(codes);
  const auto distinct = without_gil(threads, [&](const Team& team) {
    return inputs::number_strings(column.first, code_view, team);
  });
  return {Array<Offset>(distinct.offsets.size(), distinct.offsets.data()), distinct.bytes, codes};
}

}  // namespace

void bind_inputs(py::module_& module) {
  module.def(
      "survey_matrix",
      [](const CheckedCsr<float>& matrix, int threads) {
        const auto found =
            without_gil(threads, [&](const Team& team) { return inputs::survey(*matrix, team); });
        return std::tuple{found.canonical, found.symmetric, found.loops};
      },
      "matrix"_a, "threads"_a,
      "Whether the matrix is canonical, whether it is symmetric, and its diagonal entries' count.");
  module.def(
      "assemble_edges",
      [](Array<Node> sources, Array<Node> targets, std::optional<Array<float>> weights,
         Node node_count, bool undirected, int threads) {
        const inputs::Edges edges{view(sources), view(targets),
                                  weights ? view(*weights) : std::span<const float>{}, undirected};
        require(targets.size() == sources.size() && (!weights || weights->size() == sources.size()),
                "sources, targets and weights must have one length");
        require(node_count >= 0 && all_within(edges.sources, 0, node_count) &&
                    all_within(edges.targets, 0, node_count),
                "an edge's end is out of range");
        return weights ? assemble<inputs::WeightedEntry>(edges, node_count, threads)
                       : assemble<inputs::PlainEntry>(edges, node_count, threads);
      },
      "sources"_a, "targets"_a, "weights"_a, "node_count"_a, "undirected"_a, "threads"_a,
      "Row offsets, columns and values of the edges' matrix, and the number of repeats merged.");
  module.def("plain_integers", &plain_integers, "chunks"_a, "threads"_a,
             "The strings as integers, or None unless all would be written back as they are.");
  module.def(
      "number_strings", &number_strings, "chunks"_a, "threads"_a,
      "Offsets and bytes of the different strings in order, and which of them each string is.");
}

}  // namespace fastfair::bindings
