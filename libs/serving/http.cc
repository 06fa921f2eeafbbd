#include "libs/serving/http.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http.hpp>
#include <thread>

#include "absl/strings/match.h"
#include "libs/serving/endpoint.h"

namespace trimtab::serving {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Error = boost::system::error_code;
using Tcp = asio::ip::tcp;

using Plain = boost::beast::tcp_stream;
using Secure = asio::ssl::stream<Plain>;

// One request, which may have no body, and its answer.
template <typename Stream>
class Connection : public std::enable_shared_from_this<Connection<Stream>> {
 public:
  template <typename... Parts>
  explicit Connection(const HttpServer::Handler& handler, Parts&&... parts)
      : stream_(std::forward<Parts>(parts)...), handler_(handler) {}

  void Start() {
    boost::beast::get_lowest_layer(stream_).expires_after(
        std::chrono::seconds(10));
    if constexpr (std::is_same_v<Stream, Secure>) {
      stream_.async_handshake(Secure::server,
                              [self = this->shared_from_this()](Error error) {
                                if (!error) self->Read();
                              });
    } else {
      Read();
    }
  }

 private:
  void Read() {
    http::async_read(stream_, buffer_, request_,
                     [self = this->shared_from_this()](Error error, size_t) {
                       if (!error) self->Answer();
                     });
  }

  void Answer() {
    constexpr std::string_view kScheme = "Bearer ";
    const std::string_view credentials = request_[http::field::authorization];
    const std::string_view target = request_.target();
    HttpServer::Reply reply =
        request_.method() == http::verb::get
            ? handler_(target.substr(0, target.find('?')),
                       absl::StartsWithIgnoreCase(credentials, kScheme)
                           ? credentials.substr(kScheme.size())
                           : "")
            : HttpServer::Reply{405, "only GET\n"};
    response_.result(reply.code);
    response_.set(http::field::content_type,
                  "text/plain; version=0.0.4; charset=utf-8");
    response_.keep_alive(false);
    response_.body() = std::move(reply.body);
    response_.prepare_payload();
    http::async_write(stream_, response_,
                      [self = this->shared_from_this()](Error, size_t) {});
  }

  Stream stream_;
  const HttpServer::Handler& handler_;
  boost::beast::flat_buffer buffer_;
  http::request<http::empty_body> request_;
  http::response<http::string_body> response_;
};

class Server : public HttpServer {
 public:
  Server(const Tcp::endpoint& endpoint, Handler handler, PairSource pair)
      : handler_(std::move(handler)),
        pair_(std::move(pair)),
        acceptor_(io_, endpoint),
        pause_(io_) {
    Accept();
    thread_ = std::jthread([this] { io_.run(); });
  }

  ~Server() override { io_.stop(); }

 private:
  void Serve(Tcp::socket socket) {
    if (pair_ == nullptr) {
      std::make_shared<Connection<Plain>>(handler_, std::move(socket))->Start();
      return;
    }
    const pki::KeyPair pair = pair_();
    // The stream keeps what it needs of this.
    asio::ssl::context context(asio::ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
    Error error;
    if (context.use_certificate_chain(asio::buffer(pair.certificate_pem),
                                      error) ||
        context.use_private_key(asio::buffer(pair.key_pem),
                                asio::ssl::context::pem, error)) {
      return;
    }
    std::make_shared<Connection<Secure>>(handler_, std::move(socket), context)
        ->Start();
  }

  void Accept() {
    acceptor_.async_accept([this](Error error, Tcp::socket socket) {
      if (!error) {
        Serve(std::move(socket));
        Accept();
        return;
      }
      // Out of descriptors, an accept would fail again at once.
      pause_.expires_after(std::chrono::milliseconds(100));
      pause_.async_wait([this](Error) { Accept(); });
    });
  }

  const Handler handler_;
  const PairSource pair_;
  asio::io_context io_;
  Tcp::acceptor acceptor_;
  asio::steady_timer pause_;
  std::jthread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(
    const std::string& address, Handler handler, PairSource pair) {
  return ListenOn<HttpServer>(address, [&](const Tcp::endpoint& endpoint) {
    return std::make_unique<Server>(endpoint, std::move(handler),
                                    std::move(pair));
  });
}

}  // namespace trimtab::serving
