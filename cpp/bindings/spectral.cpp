#include "bindings/common.hpp"
#include "spectral/product.hpp"

namespace fastfair::bindings {
namespace {

template <class Scalar>
void sparse_product(const CheckedCsr<Scalar>& matrix, Array<Scalar> signal, Array<Scalar> out,
                    Scalar scale, Scalar carry, int threads) {
  require(signal.ndim() == 2 && out.ndim() == 2 && signal.shape(0) == matrix->column_count &&
              out.shape(0) == matrix->row_count() && out.shape(1) == signal.shape(1),
          "the shapes of a sparse product do not match");
  const spectral::Product<Scalar> product{*matrix,         signal.data(), out.mutable_data(),
                                          signal.shape(1), scale,         carry};
  without_gil(threads, [&](const Team& team) { spectral::multiply(product, team); });
}

template <class Scalar>
void bind_product(py::module_& module) {
  module.def("sparse_product", &sparse_product<Scalar>, "matrix"_a, "signal"_a, "out"_a.noconvert(),
             "scale"_a, "carry"_a, "threads"_a);
}

}  // namespace

void bind_spectral(py::module_& module) {
  bind_product<float>(module);
  bind_product<double>(module);
}

}  // namespace fastfair::bindings
