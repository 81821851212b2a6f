#include "bindings/common.hpp"
#include "spectral/lanczos.hpp"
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

// Fills `vectors` with the Lanczos vectors that follow `current`; returns their alphas and betas.
std::pair<Array<double>, Array<double>> lanczos_steps(const CheckedCsr<double>& matrix,
                                                      Array<double> previous, Array<double> current,
                                                      Array<double> beta, Array<double> vectors,
                                                      int threads) {
  const Offset width = beta.size(), size = matrix->row_count() * width;
  require(matrix->row_count() == matrix->column_count && width > 0 && previous.size() == size &&
              current.size() == size && vectors.ndim() == 3 &&
              vectors.shape(1) == matrix->row_count() && vectors.shape(2) == width,
          "the shapes of the Lanczos vectors do not match");
  const Offset steps = vectors.shape(0);
  Array<double> alphas({steps, width}), betas({steps, width});
  spectral::LanczosStep step{previous.data(),        current.data(),        beta.data(),
                             vectors.mutable_data(), alphas.mutable_data(), betas.mutable_data()};
  without_gil(threads, [&](const Team& team) {
    for (Offset taken = 0; taken < steps; ++taken) {
      spectral::lanczos_step(*matrix, width, step, team);
      step = {step.current,     step.next,          step.beta,
              step.next + size, step.alpha + width, step.beta + width};
      team.check_interrupt();
    }
  });
  return {alphas, betas};
}

}  // namespace

void bind_spectral(py::module_& module) {
  bind_product<float>(module);
  bind_product<double>(module);
  module.def("lanczos_steps", &lanczos_steps, "matrix"_a, "previous"_a, "current"_a, "beta"_a,
             "vectors"_a.noconvert(), "threads"_a);
}

}  // namespace fastfair::bindings
