// The tiled table, SGD on it, and the passes over blocks of weights.
#include <pybind11/stl.h>

#include <map>

#include "bindings/common.hpp"
#include "embedding/blocks.hpp"
#include "embedding/sgd.hpp"

namespace fastfair::bindings {
namespace {

using StridedList = std::vector<Strided<float>>;
using NodeList = std::vector<Array<Node>>;

// Pairs each matrix with its nodes, all of which must be below `node_count`.
std::vector<Block> blocks(StridedList& weights, const NodeList& nodes, Offset node_count,
                          Offset least_width) {
  require(weights.size() == nodes.size(), "each block needs its nodes");
  std::vector<Block> result;
  for (std::size_t index = 0; index < weights.size(); ++index) {
    Matrix<float> block = matrix(weights[index]);
    require(block.rows == nodes[index].size() && block.width >= least_width &&
                all_within(view(nodes[index]), -1, node_count),
            "a block does not fit its nodes");
    block.width = least_width;
    result.push_back({block, nodes[index].data()});
  }
  return result;
}

Layout layout(Node node_count, int block_bits) {
  require(node_count > 0 && node_count <= 1 << 30 && block_bits >= 0 && block_bits <= 10 &&
              node_count >> block_bits < 1 << 27,
          "no such layout");
  return {node_count, block_bits};
}

Array<Node> block_nodes(Node node_count, int block_bits) {
  const Layout dealt = layout(node_count, block_bits);
  Array<Node> nodes({Node{dealt.blocks()}, dealt.slots()});
  Node* out = nodes.mutable_data();
  for (int block = 0; block < dealt.blocks(); ++block) {
    for (Node slot = 0; slot < dealt.slots(); ++slot) {
      const Node node = dealt.node_at(block, slot);
      *out++ = node < node_count ? node : -1;
    }
  }
  return nodes;
}

int row_multiple() { return 4 << static_cast<int>(active_level()); }

// `contexts` maps block numbers to weights. Returns the loss of each of the table's row blocks.
std::vector<double> train(const Table& table, std::vector<Array<float>> centers,
                          std::map<int, Array<float>> contexts, Objective objective,
                          const Array<float>& rates, Offset first_round,
                          const Array<float>& rate_scales, std::uint64_t seed, int threads) {
  require(rates.ndim() == 2 && rates.shape(0) == 3 && rates.shape(1) % row_multiple() == 0 &&
              first_round >= 0 && std::ssize(centers) == table.last_block - table.first_block,
          "the rates or the weights do not fit the table");
  const Offset width = rates.shape(1), block_count = table.layout.blocks();
  auto checked = [&](Array<float>& block) {
    require(block.size() == table.layout.slots() * width * (objective.adagrad ? 2 : 1),
            "a block of weights has the wrong size");
    return block.mutable_data();
  };
  std::vector<float*> center_data, context_data(block_count);
  for (auto& block : centers) center_data.push_back(checked(block));
  for (Offset reach = 0; reach + 1 < std::ssize(centers) + rate_scales.size(); ++reach) {
    const Offset block = (table.first_block + first_round + reach) % block_count;
    context_data[block] = checked(contexts.at(block));
  }
  std::vector<double> losses(centers.size());
  without_gil(threads, [&](const Team& team) {
    train_rounds(table, center_data, context_data, width, objective, rates.data(),
                 {first_round, view(rate_scales), seed}, losses, team);
  });
  return losses;
}

void bind_table(py::module_& module) {
  module.def("block_nodes", &block_nodes, "node_count"_a, "block_bits"_a);
  module.def("row_multiple", &row_multiple);
  py::class_<Objective>(module, "Objective")
      .def(py::init<bool, bool, float, float>(), "logistic"_a, "adagrad"_a, "zero_weight"_a,
           "clip"_a);
  py::class_<Table>(module, "Table")
      .def(py::init([](const RowSource& source, int block_bits, int first_block, int last_block,
                       float shift, float x_max, float alpha, const Array<float>& popularity,
                       std::uint64_t seed, int threads) {
             const Layout dealt = layout(source.row_count(), block_bits);
             require(0 <= first_block && first_block <= last_block &&
                         last_block <= dealt.blocks() && popularity.size() == source.row_count(),
                     "the blocks or the popularity do not fit the table");
             return without_gil(threads, [&](const Team& team) {
               return Table(source, dealt, first_block, last_block, {shift, x_max, alpha},
                            view(popularity), seed, team);
             });
           }),
           "source"_a, "block_bits"_a, "first_block"_a, "last_block"_a, "shift"_a, "x_max"_a,
           "alpha"_a, "popularity"_a, "seed"_a, "threads"_a)
      .def("entry_count", &Table::entry_count)
      .def("train", &train, "centers"_a.noconvert(), "contexts"_a.noconvert(), "objective"_a,
           "rates"_a, "first_round"_a, "rate_scales"_a, "seed"_a, "threads"_a);
}

// The same, for a kernel that visits the same slots of all blocks together.
std::vector<Block> even_blocks(StridedList& weights, const NodeList& nodes, Offset node_count,
                               Offset least_width) {
  for (const auto& own : nodes) require(own.size() == nodes[0].size(), "blocks differ in size");
  return blocks(weights, nodes, node_count, least_width);
}

template <class Item>
void bind_adding_up(py::module_& module) {
  module.def(
      "add_up",
      [](StridedList centers, StridedList contexts, const NodeList& nodes, Strided<Item> out,
         int threads) {
        const auto target = matrix(out);
        const auto first = even_blocks(centers, nodes, target.rows, target.width);
        const auto second = even_blocks(contexts, nodes, target.rows, target.width);
        return without_gil(threads,
                           [&](const Team& team) { return add_up(first, second, target, team); });
      },
      "centers"_a.noconvert(), "contexts"_a.noconvert(), "nodes"_a, "out"_a.noconvert(),
      "threads"_a);
}

void bind_filling(py::module_& module) {
  module.def(
      "fill_random",
      [](Strided<Half> out, std::uint32_t first_column, std::uint64_t seed, int threads) {
        const auto target = matrix(out);
        without_gil(threads,
                    [&](const Team& team) { fill_random(target, first_column, seed, team); });
      },
      "out"_a.noconvert(), "first_column"_a, "seed"_a, "threads"_a);
  module.def(
      "spread",
      [](Strided<Half> start, float norm, const Array<float>& tail, StridedList weights,
         const NodeList& nodes, int threads) {
        const auto source = matrix(start);
        const auto targets = even_blocks(weights, nodes, source.rows, source.width + tail.size());
        without_gil(threads,
                    [&](const Team& team) { spread(source, norm, view(tail), targets, team); });
      },
      "start"_a.noconvert(), "norm"_a, "tail"_a, "weights"_a.noconvert(), "nodes"_a, "threads"_a);
  bind_adding_up<float>(module);
  bind_adding_up<Half>(module);
}

void bind_projection(py::module_& module) {
  module.def(
      "block_overlaps",
      [](const CheckedCsr<double>& design, StridedList weights, const NodeList& nodes,
         std::uint32_t width, int threads) {
        const auto parts = blocks(weights, nodes, design->row_count(), width);
        const Offset size = Offset{design->column_count} * width;
        Array<double> sums(std::vector<Offset>{std::ssize(parts), design->column_count, width});
        double* out = sums.mutable_data();
        without_gil(threads, [&](const Team& team) {
          team.for_each(std::ssize(parts), [&](Offset part, int) {
            dispatch([&]<Level level>() {
              block_overlaps<level>(*design, parts[part], out + part * size);
            });
          });
        });
        return sums;
      },
      "design"_a, "weights"_a.noconvert(), "nodes"_a, "width"_a, "threads"_a);
  module.def(
      "block_subtract",
      [](const CheckedCsr<double>& design, StridedList weights, const NodeList& nodes,
         const Array<float>& keep, const Array<double>& amounts, int threads) {
        const auto parts = blocks(weights, nodes, design->row_count(), keep.size());
        require(amounts.size() == design->column_count * keep.size(), "amounts has the wrong size");
        without_gil(threads, [&](const Team& team) {
          team.for_each(std::ssize(parts), [&](Offset part, int) {
            std::vector<double> total(keep.size());
            dispatch([&]<Level level>() {
              block_subtract<level>(*design, parts[part], keep.data(), amounts.data(),
                                    total.data());
            });
          });
        });
      },
      "design"_a, "weights"_a.noconvert(), "nodes"_a, "keep"_a, "amounts"_a, "threads"_a);
}

}  // namespace

void bind_training(py::module_& module) {
  bind_table(module);
  bind_filling(module);
  bind_projection(module);
}

}  // namespace fastfair::bindings
