#include "libs/engine/queue.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <random>
#include <thread>

#include "libs/engine/brake.h"
#include "libs/os/wait.h"

namespace trimtab::engine {
namespace {

using Lane = Queue::Lane;
using ::testing::Contains;
using ::testing::ElementsAre;

std::vector<std::string> Drain(Queue& queue) {
  std::vector<std::string> keys;
  queue.SetOpen(true);
  while (!queue.idle()) queue.Done(keys.emplace_back(*queue.Take()));
  return keys;
}

TEST(Queue, FreshKeysGoFirstAndEachGoesOnce) {
  Queue queue;
  for (const char* key : {"a", "b", "c", "a"}) queue.Add(key, Lane::kSweep);
  queue.Add("c", Lane::kFresh);
  queue.Add("c", Lane::kSweep);
  EXPECT_THAT(Drain(queue), ElementsAre("c", "a", "b"));
}

TEST(Queue, FreshKeysCannotStarveTheSweep) {
  Queue queue;
  queue.Add("old", Lane::kSweep);
  for (int i = 0; i < 100; ++i) queue.Add(std::to_string(i), Lane::kFresh);
  std::vector<std::string> first = Drain(queue);
  first.resize(8);
  EXPECT_THAT(first, Contains("old"));
}

TEST(Queue, ALaterTimerReplacesAnEarlierOne) {
  Queue queue;
  queue.SetOpen(true);
  queue.AddAt("a", os::Monotonic());
  queue.AddAt("a", absl::InfiniteFuture());
  queue.AddAt("b", os::Monotonic() + absl::Milliseconds(5));
  EXPECT_EQ(queue.Take(), "b");
  EXPECT_EQ(queue.waiting(), 0U);
}

TEST(Queue, NoKeyIsWithTwoWorkersAndNoAdditionIsLost) {
  struct Key {
    std::atomic<int> workers, added, seen;
  } keys[4] = {};
  std::atomic<bool> overlapped = false;
  Queue queue;
  queue.SetOpen(true);
  std::vector<std::jthread> workers(4);
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      while (const auto name = queue.Take()) {
        Key& key = keys[std::stoi(*name)];
        if (++key.workers > 1) overlapped = true;
        key.seen = key.added.load();
        std::this_thread::yield();
        --key.workers;
        queue.Done(*name);
      }
    });
  }
  std::mt19937 random(5);  // NOLINT(bugprone-random-generator-seed)
  for (int i = 0; i < 20'000; ++i) {
    const size_t index = random() % 4;
    ++keys[index].added;
    queue.Add(std::to_string(index), i % 2 == 0 ? Lane::kFresh : Lane::kSweep);
  }
  while (!queue.idle()) std::this_thread::yield();
  queue.Shutdown();
  EXPECT_FALSE(overlapped);
  for (const Key& key : keys) EXPECT_EQ(key.seen, key.added);
}

constexpr absl::Time kNow = absl::FromUnixSeconds(1000);

TEST(PruneBrake, AddsParentsUpAndHoldsUntilNoneAsks) {
  PruneBrake brake({.percent = 25, .minimum = 5});
  EXPECT_TRUE(brake.Admit("a", 20, 100, kNow));
  EXPECT_FALSE(brake.Admit("b", 6, 80, kNow));
  // Time alone does not release it.
  EXPECT_FALSE(brake.Admit("c", 1, 80, kNow + absl::Hours(1)));
  brake.Admit("b", 0, 0, kNow);
  EXPECT_TRUE(brake.engaged());
  brake.Admit("c", 0, 0, kNow);
  EXPECT_TRUE(brake.Admit("b", 6, 80, kNow + absl::Hours(1)));
}

TEST(PruneBrake, AFewChildrenMayAlwaysGo) {
  EXPECT_TRUE(PruneBrake({}).Admit("a", 20, 20, kNow));
  EXPECT_FALSE(PruneBrake({}).Admit("a", 21, 21, kNow));
  EXPECT_TRUE(PruneBrake({.percent = 100}).Admit("a", 21, 21, kNow));
}

}  // namespace
}  // namespace trimtab::engine
