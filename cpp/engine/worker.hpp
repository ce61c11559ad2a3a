// One thread's way from tiles of operators to distances in a sink.
#pragma once

#include <memory>

#include "engine/schedule.hpp"
#include "engine/sinks.hpp"
#include "transport/general_solver.hpp"

namespace sgot {

// What stays the same through all the parts of one call.
struct Context {
  const Metric& metric;
  const Solvers& solvers;
  Job& job;
  bool reports_pairs = true;  // or else the caller reports progress in units of its own

  Context quiet() const { return {metric, solvers, job, false}; }
};

class Worker {
 public:
  virtual ~Worker() = default;
  virtual void process(const Block& tile) = 0;
  // Delivers the distances that are still waiting for company.
  virtual void finish() = 0;
};

std::unique_ptr<Worker> make_worker(const Context& context, Precision precision, Sink& sink);

// Runs one of the schedule's tasks on this thread.
void run_task(const Schedule& schedule, Index task, Job& job, Worker& worker, Tiles& tiles);

// Runs them all, on the job's threads.
void sweep(const Schedule& schedule, Job& job,
           const std::function<std::unique_ptr<Worker>()>& make);

inline void sweep(const Schedule& schedule, const Context& context, Precision precision,
                  Sink& sink) {
  sweep(schedule, context.job, [&] { return make_worker(context, precision, sink); });
}

}  // namespace sgot
