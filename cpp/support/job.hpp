// One call's threads, progress and cancellation.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <thread>

namespace sgot {

using Index = std::int64_t;

constexpr Index divide_up(Index count, Index size) { return (count + size - 1) / size; }

// Threads are started per call rather than pooled, which keeps the library usable after fork.
class Job {
 public:
  using Worker = std::function<void(Index task)>;

  // `poll` runs on the calling thread about ten times a second with the progress so far, and
  // cancels the job by throwing.
  Job(int threads, std::function<void(Index done)> poll);

  // Runs tasks 0 to count - 1, each thread with a worker of its own. `flops` is a rough size of
  // the whole job: small ones run inline. If tasks throw, the first task's exception is rethrown.
  void run(Index count, double flops, const std::function<Worker()>& make_worker);

  // Likewise for items that are too small to be a task each: a worker is called with the
  // (begin, end) of up to `per_task` of them.
  template <class MakeWorker>
  void run_ranges(Index items, Index per_task, double flops, MakeWorker make_worker) {
    per_task = std::max<Index>(1, per_task);
    if (items <= per_task) return make_worker()(0, items);
    run(divide_up(items, per_task), flops, [&] {
      return [&, worker = make_worker()](Index task) {
        worker(task * per_task, std::min(items, (task + 1) * per_task));
      };
    });
  }

  // For the inside of long tasks: unwinds the task if the job has been cancelled.
  void checkpoint();

  void advance(Index units) { done_.fetch_add(units, std::memory_order_relaxed); }

 private:
  using Clock = std::chrono::steady_clock;

  int threads_;
  std::function<void(Index)> poll_;
  std::thread::id caller_ = std::this_thread::get_id();
  Clock::time_point polled_ = Clock::now();
  std::atomic<Index> done_ = 0;
  std::atomic<bool> cancelled_ = false;
};

}  // namespace sgot
