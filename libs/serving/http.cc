#include "libs/serving/http.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <thread>

#include "libs/serving/endpoint.h"

namespace trimtab::serving {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Error = boost::system::error_code;
using Tcp = asio::ip::tcp;

// One request, which may have no body, and its answer.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Tcp::socket socket, const HttpServer::Handler& handler)
      : stream_(std::move(socket)), handler_(handler) {}

  void Start() {
    stream_.expires_after(std::chrono::seconds(10));
    http::async_read(stream_, buffer_, request_,
                     [self = shared_from_this()](Error error, size_t) {
                       if (!error) self->Answer();
                     });
  }

 private:
  void Answer() {
    const std::string_view target = request_.target();
    HttpServer::Reply reply = request_.method() == http::verb::get
                                  ? handler_(target.substr(0, target.find('?')))
                                  : HttpServer::Reply{405, "only GET\n"};
    response_.result(reply.code);
    response_.set(http::field::content_type,
                  "text/plain; version=0.0.4; charset=utf-8");
    response_.keep_alive(false);
    response_.body() = std::move(reply.body);
    response_.prepare_payload();
    http::async_write(stream_, response_,
                      [self = shared_from_this()](Error, size_t) {});
  }

  boost::beast::tcp_stream stream_;
  const HttpServer::Handler& handler_;
  boost::beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;
  http::response<http::string_body> response_;
};

class Server : public HttpServer {
 public:
  Server(const Tcp::endpoint& endpoint, Handler handler)
      : handler_(std::move(handler)), acceptor_(io_, endpoint), pause_(io_) {
    Accept();
    thread_ = std::jthread([this] { io_.run(); });
  }

  ~Server() override { io_.stop(); }

 private:
  void Accept() {
    acceptor_.async_accept([this](Error error, Tcp::socket socket) {
      if (!error) {
        std::make_shared<Connection>(std::move(socket), handler_)->Start();
        Accept();
        return;
      }
      // Out of descriptors, an accept would fail again at once.
      pause_.expires_after(std::chrono::milliseconds(100));
      pause_.async_wait([this](Error) { Accept(); });
    });
  }

  const Handler handler_;
  asio::io_context io_;
  Tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    const std::string& address, Handler handler) {
  return ListenOn<HttpServer>(address, [&](const Tcp::endpoint& endpoint) {
    return std::make_unique<Server>(endpoint, std::move(handler));
  });
}

}  // namespace trimtab::serving
