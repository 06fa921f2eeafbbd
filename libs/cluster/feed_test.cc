#include "libs/cluster/feed.h"

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace trimtab::cluster {
namespace {

using Response = api::WatchResponse;
using Objects = std::map<std::string, std::string>;

Filter MakeFilter(const std::string& labels = "") {
  api::Query query;
  query.set_label_selector(labels);
  return Filter::Parse(query).value();
}

// A history of writes, which feeds follow each at its own pace.
class World {
 public:
  void Put(const std::string& name, const std::string& tier = "a") {
    const store::ObjectPtr before = objects_[name];
    ++revision_;
    const std::string text = absl::StrCat(
        R"({"metadata":{"name":")", name, R"(","uid":")",
        before ? std::string(before->uid()) : absl::StrCat(revision_),
        R"(","resourceVersion":")", revision_, R"(","labels":{"tier":")", tier,
        "\"}}}");
    objects_[name] = packer_.Pack(store::Header::Scan(text).value());
    log_.push_back({before, objects_[name], false, revision_});
  }

  void Delete(const std::string& name) {
    if (auto node = objects_.extract(name)) {
      log_.push_back({node.mapped(), nullptr, false, ++revision_});
    }
  }

  void List(Feed& feed) {
    std::vector<store::ObjectPtr> listed;
    listed.reserve(objects_.size());
    for (const auto& [name, object] : objects_) listed.push_back(object);
    feed.BeginList();
    feed.EndList(feed.Compare(listed, revision_), revision_);
    feed.SetState(absl::OkStatus());
    sent_[&feed] = log_.size();
  }

  void Send(Feed& feed, size_t most = 1000) {
    for (size_t& next = sent_[&feed]; next < log_.size() && most-- > 0;
         ++next) {
      feed.Apply({&log_[next], 1}, log_[next].revision);
    }
  }

  Objects Select(const Filter& filter) const {
    Objects selected;
    for (const auto& [name, object] : objects_) {
      if (filter.Matches(*object)) selected[name] = object->Text();
    }
    return selected;
  }

  void Save() { saved_ = {objects_, revision_}; }
  void Restore() { std::tie(objects_, revision_) = saved_; }

 private:
  store::Packer packer_;
  std::map<std::string, store::ObjectPtr> objects_;
  uint64_t revision_ = 1;
  std::pair<std::map<std::string, store::ObjectPtr>, uint64_t> saved_;
  std::vector<Change> log_;
  std::map<Feed*, size_t> sent_;
};

// A subscriber that checks each message against what it holds.
class Client {
 public:
  Client(Feed& feed, Filter filter) : filter_(std::move(filter)) { Join(feed); }
  ~Client() { feed_->Leave(seat_); }

  void MoveTo(Feed& feed) {
    feed_->Leave(seat_);
    Join(feed);
  }

  void Drain() {
    while (const auto message = feed_->Poll(seat_).value()) Read(*message);
  }

  Objects view;
  std::vector<Response::StartOver> starts;
  std::vector<api::Event::Type> types;

 private:
  void Join(Feed& feed) {
    feed_ = &feed;
    std::optional<Position> position;
    if (!token_.empty()) position = Position::Parse(token_).value();
    seat_ = feed.Join(filter_, position, [] {});
  }

  void Read(const Response& message) {
    token_ = message.resume_token();
    if (message.start_over() != Response::START_OVER_UNSPECIFIED) {
      starts.push_back(message.start_over());
      view.clear();
      if (starts.back() == Response::START_OVER_RESTORED) newest_.clear();
    }
    for (const api::Event& event : message.events()) {
      types.push_back(event.type());
      ASSERT_EQ(view.contains(event.name()),
                event.type() != api::Event::TYPE_ADDED);
      const auto header = store::Header::Scan(event.object()).value();
      ASSERT_GE(header.revision, newest_[event.name()]) << "back in time";
      newest_[event.name()] = header.revision;
      if (event.type() == api::Event::TYPE_MODIFIED) {
        ASSERT_EQ(header.uid, store::Header::Scan(view[event.name()])->uid);
      }
      view[event.name()] = event.object();
      if (event.type() >= api::Event::TYPE_DELETED) view.erase(event.name());
    }
  }

  Filter filter_;
  Feed* feed_ = nullptr;
  Feed::SeatId seat_;
  std::string token_;
  std::map<std::string, uint64_t> newest_;
};

TEST(Feed, AnyHistoryOfLagsListsAndMovesEndsEqualToTheWorld) {
  for (unsigned seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const FeedLimits limits{1000 + random() % 8000, random() % 8000};
    Feed feeds[] = {{MakeFilter(), limits}, {MakeFilter(), limits}};
    World world;
    for (Feed& feed : feeds) world.List(feed);
    const Filter filter = MakeFilter(seed % 2 == 0 ? "" : "tier=a");
    Client client(feeds[0], filter);
    for (int step = 0; step < 300; ++step) {
      Feed& feed = feeds[random() % 2];
      const std::string name = absl::StrCat(random() % 6);
      const unsigned choice = random() % 20;
      if (choice < 8) {
        world.Put(name, random() % 3 == 0 ? "b" : "a");
      } else if (choice < 10) {
        world.Delete(name);
      } else if (choice < 16) {
        world.Send(feed, random() % 6);
      } else if (choice < 17) {
        world.List(feed);
      } else if (choice < 18) {
        client.MoveTo(feed);
      } else {
        client.Drain();
      }
    }
    for (Feed& feed : feeds) world.Send(feed);
    client.Drain();
    ASSERT_EQ(client.view, world.Select(filter));
    ASSERT_EQ(std::ranges::count(client.starts, Response::START_OVER_RESTORED),
              0);
  }
}

class FeedTest : public ::testing::Test {
 protected:
  FeedTest() {
    world_.Put("x");
    world_.List(feed_);
    client_.Drain();
    client_.starts.clear();
    client_.types.clear();
  }

  World world_;
  Feed feed_{MakeFilter(), {.subscriber_bytes = 20'000}};
  Feed other_{MakeFilter(), {}};
  Client client_{feed_, MakeFilter("tier=a")};
};

TEST_F(FeedTest, ResumesOnANewReplicaIfNothingThatItSeesChanged) {
  world_.Put("unseen", "b");
  world_.List(other_);
  client_.MoveTo(other_);
  client_.Drain();
  EXPECT_TRUE(client_.starts.empty());
  EXPECT_TRUE(client_.types.empty());
}

TEST_F(FeedTest, TellsLeavingFromDeletion) {
  world_.Put("x", "b");
  world_.Put("y");
  world_.Delete("y");
  world_.Send(feed_);
  client_.Drain();
  EXPECT_EQ(client_.types,
            (std::vector{api::Event::TYPE_LEFT, api::Event::TYPE_ADDED,
                         api::Event::TYPE_DELETED}));
}

TEST_F(FeedTest, ASlowSubscriberGetsNetChangesWithinItsBudget) {
  for (int i = 0; i < 1000; ++i) world_.Put("y");
  world_.Delete("x");
  world_.Send(feed_, 2000);
  EXPECT_LE(feed_.Statistics().queued_bytes, 20'000U);
  client_.Drain();
  EXPECT_TRUE(client_.starts.empty());
  EXPECT_LT(client_.types.size(), 100U);
  EXPECT_EQ(client_.view, world_.Select(MakeFilter()));
}

TEST_F(FeedTest, TooManyNetChangesStartOver) {
  for (int i = 0; i < 1000; ++i) world_.Put(absl::StrCat(i));
  world_.Send(feed_);
  EXPECT_EQ(feed_.Statistics().queued_bytes, 0U);
  client_.Drain();
  EXPECT_EQ(client_.starts, std::vector{Response::START_OVER_TOO_SLOW});
  EXPECT_EQ(client_.view, world_.Select(MakeFilter()));
}

TEST_F(FeedTest, ARestoreIsAnnouncedEvenIfRevisionsHaveCaughtUp) {
  world_.Save();
  world_.Put("x");
  world_.Send(feed_);
  client_.Drain();
  world_.Restore();
  for (int i = 0; i < 5; ++i) world_.Put("z");
  world_.List(feed_);
  client_.Drain();
  EXPECT_EQ(client_.starts, std::vector{Response::START_OVER_RESTORED});
  EXPECT_EQ(client_.view, world_.Select(MakeFilter()));
}

TEST_F(FeedTest, ATokenAheadOfTheCacheWaitsForAList) {
  world_.List(other_);
  world_.Save();
  world_.Put("y");
  world_.Send(feed_);
  client_.Drain();
  client_.MoveTo(other_);
  client_.Drain();
  EXPECT_TRUE(other_.Behind());
  EXPECT_TRUE(client_.view.contains("y"));
  world_.Restore();
  world_.List(other_);
  client_.Drain();
  EXPECT_FALSE(other_.Behind());
  EXPECT_EQ(client_.starts, std::vector{Response::START_OVER_RESTORED});
  EXPECT_FALSE(client_.view.contains("y"));
}

}  // namespace
}  // namespace trimtab::cluster
