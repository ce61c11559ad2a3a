// From a record to the leading principal components of its Gaussian features.
//
// A few tens of components are wanted of hundreds of features, so they are found by subspace
// iteration (Halko, Martinsson and Tropp 2011), without the whole covariance.
#pragma once

#include "estimation/features/fourier.hpp"

namespace sgot {

// What `clean` and then `project` give for the features, with the record's channels carried.
struct Lifted {
  Cleaned<double> cleaned;
  Eigen::MatrixXd loadings;
};

// `room` is working memory, which a caller keeps from record to record. Throws BadRecord.
Lifted lift(const Record<double>& record, const FourierFeatures& features, SingleRows& room,
            Job& job);

}  // namespace sgot
