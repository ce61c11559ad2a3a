#include "support/job.hpp"

#include <algorithm>
#include <exception>
#include <future>
#include <mutex>
#include <utility>
#include <vector>

namespace sgot {
namespace {

constexpr std::chrono::milliseconds kPollInterval{100};
// A few times the cost of starting a thread.
constexpr double kFlopsPerThread = 5e6;

struct Cancelled {};

}  // namespace

Job::Job(int threads, std::function<void(Index)> poll)
    : threads_(threads), poll_(std::move(poll)) {}

void Job::checkpoint() {
  if (cancelled_.load(std::memory_order_relaxed)) throw Cancelled{};
  if (std::this_thread::get_id() != caller_ || Clock::now() - polled_ < kPollInterval) return;
  try {
    poll_(done_.load(std::memory_order_relaxed));
  } catch (...) {
    cancelled_ = true;
    throw;
  }
  polled_ = Clock::now();
}

void Job::run(Index count, double flops, const std::function<Worker()>& make_worker) {
  std::atomic<Index> next = 0;
  std::mutex failure_mutex;
  std::exception_ptr failure;
  Index failed_task = count;

  // Tasks are handed out in order and those under way finish, so the earliest failure is the same
  // for any number of threads.
  const auto guarded = [&](const Index& task, const auto& action) {
    try {
      action();
    } catch (const Cancelled&) {
    } catch (...) {
      next = count;
      const std::lock_guard lock(failure_mutex);
      if (!failure || task < failed_task) failure = std::current_exception(), failed_task = task;
    }
  };
  const auto work = [&] {
    Index task = 0;
    guarded(task, [&] {
      const Worker worker = make_worker();
      while ((task = next++) < count) {
        worker(task);
        checkpoint();
      }
    });
  };

  const double threads = std::min({1.0 * threads_, 1.0 * count, flops / kFlopsPerThread});
  std::vector<std::future<void>> helpers;
  guarded(0, [&] {
    for (int i = 2; i <= threads; ++i) helpers.push_back(std::async(std::launch::async, work));
  });
  work();
  for (auto& helper : helpers) {
    while (helper.wait_for(kPollInterval) != std::future_status::ready) {
      guarded(0, [&] { checkpoint(); });
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace sgot
