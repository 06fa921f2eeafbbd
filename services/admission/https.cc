#include "services/admission/https.h"

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http.hpp>
#include <deque>
#include <list>
#include <optional>
#include <thread>

#include "libs/json/json.h"
#include "libs/os/wait.h"
#include "libs/serving/endpoint.h"

namespace trimtab::admission {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Error = boost::system::error_code;
using Tcp = asio::ip::tcp;
using Socket = asio::basic_stream_socket<Tcp, asio::io_context::executor_type>;

// For a handshake and a header, for a body, and for an answer.
constexpr absl::Duration kPatience = absl::Seconds(10);
// Longer than the API server's 90 s, so that it is the one that closes.
constexpr absl::Duration kIdle = absl::Seconds(120);

class Connection;

// One thread, and all that only it touches.
struct Lane {
  std::list<Connection*> strangers;  // The oldest first.
  std::list<Connection*> known;
  asio::io_context io{1};
  asio::steady_timer tick{io};
  std::jthread thread;
};

struct Shared {
  HttpsServer::Options options;
  asio::ssl::context tls{asio::ssl::context::tls_server};
  std::atomic<int> busy = 0;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Socket socket, Shared& shared, Lane& lane)
      : shared_(shared),
        lane_(lane),
        stream_(std::move(socket), shared.tls),
        list_(&lane.strangers),
        place_(list_->insert(list_->end(), this)) {}

  ~Connection() {
    SetBusy(false);
    list_->erase(place_);
  }

  void Start() {
    Error ignored;
    std::ignore = stream_.next_layer().set_option(Tcp::no_delay(true), ignored);
    Allow(kPatience);
    stream_.async_handshake(asio::ssl::stream_base::server,
                            [self = shared_from_this()](Error error) {
                              if (!error) self->ReadHeader();
                            });
  }

  // Whatever is pending fails, which ends the connection.
  void Close() {
    Error ignored;
    std::ignore = stream_.next_layer().close(ignored);
    MoveTo(lane_.known);
  }

  // One that is in use is closed by its next answer, which races with nothing.
  bool IsOver(absl::Time now) const {
    const bool unused = answered_ + absl::Seconds(2) < now && !busy_;
    return deadline_ < now ||
           (unused && shared_.options.leaving.stop_requested());
  }

 private:
  void Allow(absl::Duration time) { deadline_ = os::Monotonic() + time; }

  void SetBusy(bool busy) {
    shared_.busy +=
        static_cast<int>(busy) - static_cast<int>(std::exchange(busy_, busy));
  }

  void MoveTo(std::list<Connection*>& list) {
    if (&list != list_)
      list.splice(list.end(), *std::exchange(list_, &list), place_);
  }

  void ReadHeader() {
    parser_.emplace();
    // Checked by OnHeader, which tells only those who know the path.
    parser_->body_limit(boost::none);
    http::async_read_header(stream_, buffer_, *parser_,
                            [self = shared_from_this()](Error error, size_t) {
                              if (!error) self->OnHeader();
                            });
  }

  void OnHeader() {
    const std::string_view target = parser_->get().target();
    handler_ = shared_.options.router(target.substr(0, target.find('?')));
    if (!handler_ || parser_->get().method() != http::verb::post) {
      Send({404, ""}, false);
      return;
    }
    MoveTo(lane_.known);
    SetBusy(true);
    if (parser_->content_length().value_or(0) > HttpsServer::kMaxBodyBytes) {
      OnBody(http::error::body_limit);
      return;
    }
    parser_->body_limit(HttpsServer::kMaxBodyBytes);
    Allow(kPatience);
    http::async_read(stream_, buffer_, *parser_,
                     [self = shared_from_this()](Error error, size_t) {
                       self->OnBody(error);
                     });
  }

  void OnBody(Error error) {
    if (error == http::error::body_limit)
      Send(HttpsServer::Reply::Error(413, "a review is at most 16 MiB"), false);
    if (error) return;
    Allow(absl::InfiniteDuration());
    handler_(
        std::move(parser_->get().body()),
        [self = shared_from_this()](HttpsServer::Reply reply) mutable {
          asio::io_context& io = self->lane_.io;
          asio::post(io, [self = std::move(self), reply = std::move(reply)] {
            self->Send(reply,
                       self->parser_->keep_alive() &&
                           os::Monotonic() <
                               self->opened_ + self->shared_.options.max_age &&
                           !self->shared_.options.leaving.stop_requested());
          });
        });
  }

  void Send(const HttpsServer::Reply& reply, bool keep) {
    response_ = {};
    response_.result(reply.code);
    response_.set(http::field::content_type, "application/json");
    response_.keep_alive(keep);
    response_.body() = reply.body;
    response_.prepare_payload();
    Allow(kPatience);
    http::async_write(stream_, response_,
                      [self = shared_from_this(), keep](Error error, size_t) {
                        self->SetBusy(false);
                        self->answered_ = os::Monotonic();
                        if (error) return;
                        self->Allow(keep ? kIdle : absl::Seconds(1));
                        keep ? self->ReadHeader() : self->Linger();
                      });
  }

  // Closing with a body unread would reset the connection, and lose the answer.
  void Linger() {
    Error ignored;
    std::ignore =
        stream_.next_layer().shutdown(Tcp::socket::shutdown_send, ignored);
    buffer_.clear();
    stream_.next_layer().async_read_some(
        buffer_.prepare(16384),
        [self = shared_from_this()](Error error, size_t) {
          if (!error) self->Linger();
        });
  }

  Shared& shared_;
  Lane& lane_;
  asio::ssl::stream<Socket> stream_;
  std::list<Connection*>* list_;
  const std::list<Connection*>::iterator place_;
  const absl::Time opened_ = os::Monotonic();
  absl::Time answered_ = opened_;
  absl::Time deadline_;
  bool busy_ = false;
  boost::beast::flat_buffer buffer_ = [] {
    // Beast reads no more than there is room for, and 512 bytes at first.
    boost::beast::flat_buffer buffer;
    buffer.reserve(32768);
    return buffer;
  }();
  std::optional<http::request_parser<http::string_body>> parser_;
  HttpsServer::Handler handler_;
  http::response<http::string_body> response_;
};

class Server : public HttpsServer {
 public:
  Server(const Tcp::endpoint& endpoint, Options options)
      : shared_{std::move(options)},
        lanes_(shared_.options.threads),
        acceptor_(lanes_[0].io, endpoint),
        pause_(lanes_[0].io) {
    shared_.options.configure(shared_.tls.native_handle());
    Accept();
    for (Lane& lane : lanes_) {
      Tick(lane);
      lane.thread = std::jthread([&lane] { lane.io.run(); });
    }
  }

  ~Server() override { Halt(); }

  void Stop(absl::Duration grace) override {
    asio::post(lanes_[0].io, [this] { acceptor_.close(); });
    os::Eventually(grace, [this] {
      return shared_.busy == 0 ? absl::OkStatus()
                               : absl::UnavailableError("busy");
    }).IgnoreError();
    Halt();
  }

 private:
  void Halt() {
    for (Lane& lane : lanes_) {
      lane.io.stop();
      lane.thread = {};
      while (!lane.strangers.empty()) lane.strangers.front()->Close();
      for (Connection* each : lane.known) each->Close();
    }
    acceptor_.close();
  }

  // One timer for all: a timer for each step would cost more than the step.
  static void Tick(Lane& lane) {
    const absl::Time now = os::Monotonic();
    std::vector<Connection*> late;
    for (const auto* list : {&lane.strangers, &lane.known})
      std::ranges::copy_if(
          *list, std::back_inserter(late),
          [&](const Connection* it) { return it->IsOver(now); });
    for (Connection* each : late) each->Close();
    lane.tick.expires_after(std::chrono::seconds(1));
    lane.tick.async_wait([&lane](Error error) {
      if (!error) Tick(lane);
    });
  }

  void Accept() {
    Lane& lane = lanes_[accepted_++ % lanes_.size()];
    acceptor_.async_accept(lane.io, [this, &lane](Error error, Socket socket) {
      if (!acceptor_.is_open()) return;
      if (error) {
        // Out of descriptors, an accept would fail again at once.
        pause_.expires_after(std::chrono::milliseconds(100));
        pause_.async_wait([this](Error) { Accept(); });
        return;
      }
      asio::post(lane.io, [this, &lane, socket = std::move(socket)]() mutable {
        if (lane.strangers.size() >= kMaxStrangers / lanes_.size())
          lane.strangers.front()->Close();
        std::make_shared<Connection>(std::move(socket), shared_, lane)->Start();
      });
      Accept();
    });
  }

  Shared shared_;
  std::deque<Lane> lanes_;
  Tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  size_t accepted_ = 0;
};

}  // namespace

HttpsServer::Reply HttpsServer::Reply::Error(int code,
                                             std::string_view message) {
  return {code, json::Serialize({{"apiVersion", "v1"},
                                 {"kind", "Status"},
                                 {"status", "Failure"},
                                 {"code", code},
                                 {"message", message}})};
}

absl::StatusOr<std::unique_ptr<HttpsServer>> HttpsServer::Start(
    Options options) {
  const std::string address = options.address;
  return serving::ListenOn<HttpsServer>(
      address, [&](const Tcp::endpoint& endpoint) {
        return std::make_unique<Server>(endpoint, std::move(options));
      });
}

}  // namespace trimtab::admission
