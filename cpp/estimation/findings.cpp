#include "estimation/findings.hpp"

namespace sgot {

std::vector<double> Findings::flatten() const {
  std::vector<double> flat;
  flat.reserve(10 + 3 * peaks.size() + 4 * noise.size() + 2 * shapes.size() + drive.size());
  const auto put = [&](auto... values) { (flat.push_back(static_cast<double>(values)), ...); };
  const auto put_all = [&]<class Array>(const Array& array) {
    const double* first = reinterpret_cast<const double*>(array.data());
    flat.insert(flat.end(), first, first + array.size() * kParts<typename Array::Scalar>);
  };
  put(static_cast<int>(route), found, horizon, static_cast<int>(limit), unexplained, missing,
      spikes);
  put(peaks.size(), shapes.cols() - peaks.size(), noise.size());
  put_all(errors), put_all(peaks), put_all(offsets), put_all(deviations), put_all(noise),
      put_all(shapes);
  // The sum of a Hermitian matrix's two parts holds both, since one is symmetric and one is skew.
  put_all(Eigen::MatrixXd((drive.real() + drive.imag()).transpose()));
  return flat;
}

}  // namespace sgot
