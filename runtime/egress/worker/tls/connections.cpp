#include "egress/worker/tls/connections.h"

#include <sys/socket.h>

#include <array>

#include "base/chunk.h"
#include "ipc/sockets.h"

namespace sandboxd {
namespace {

constexpr std::chrono::seconds kTimeForFirstByte{60};
constexpr std::chrono::seconds kTimeToLinger{2};
constexpr char kTlsHandshakeRecord = 0x16;

struct End {
  Stream& stream;
  Mailbox& mailbox;
};

// Moves bytes between both streams and their mailboxes, with `work` in between, until that gives
// false or the inner end is gone.
void pump(End inner, End outer, const auto& work) {
  while (true) {
    inner.stream.receive(inner.mailbox);
    outer.stream.receive(outer.mailbox);
    const std::size_t waiting = inner.mailbox.received.size() + outer.mailbox.received.size();
    if (!work()) return;
    const bool has_sent_out = outer.stream.send(outer.mailbox);
    const bool has_sent_in = inner.stream.send(inner.mailbox);
    if (inner.stream.is_gone() && outer.mailbox.unsent.empty()) return;
    const std::size_t left = inner.mailbox.received.size() + outer.mailbox.received.size();
    // Either may have made room for bytes that no poll would tell of.
    if ((has_sent_out || has_sent_in || left < waiting) &&
        (left > 0 || inner.mailbox.has_ended || outer.mailbox.has_ended ||
         inner.stream.may_have_more() || outer.stream.may_have_more()))
      continue;
    std::array events{inner.stream.awaited(inner.mailbox), outer.stream.awaited(outer.mailbox)};
    wait_for_any(events);
    inner.stream.note(events[0]);
    outer.stream.note(events[1]);
  }
}

void send_the_rest(End end) {
  for (end.stream.send(end.mailbox); !end.mailbox.unsent.empty(); end.stream.send(end.mailbox)) {
    std::array events{end.stream.awaited({.has_ended = true})};
    wait_for_any(events);
    end.stream.note(events[0]);
  }
}

// Closing a socket with unread bytes sends a reset, and the client would then lose the response.
void linger(const Fd& socket) {
  const std::span<char> chunk = chunk_buffer();
  for (const Clock::time_point deadline = Clock::now() + kTimeToLinger;
       Clock::now() < deadline && wait_readable(socket.get(), deadline);) {
    if (recv(socket.get(), chunk.data(), chunk.size(), 0) <= 0) return;
  }
}

// On ports other than 80 and 443, the client's first byte decides. Nothing if it sends none.
std::optional<bool> speaks_tls(const Fd& client, std::uint16_t port) {
  char first = 0;
  if (!wait_readable(client.get(), Clock::now() + kTimeForFirstByte) ||
      recv(client.get(), &first, 1, MSG_PEEK) != 1)
    return std::nullopt;
  return port == kHttpsPort || (port != kHttpPort && first == kTlsHandshakeRecord);
}

Result<> connect_verified(Stream& stream, const std::string& host, const std::string& added,
                          Authorities& authorities) {
  return stream.connect(TRY(authorities.trusted.context_with(added)).get(), host);
}

}  // namespace

void carry(const Tunnel& request, const Fd& plain, const Fd& proxy, Authorities& authorities) {
  Stream inner(plain);
  Stream outer(proxy);
  Result<> connected = connect_verified(outer, request.host, request.authorities, authorities);
  if (!connected && connected.error().remedy.empty())
    connected.error().remedy = "if it is a plain proxy, write http://";
  Mailbox ours{.unsent = (connected ? "" : connected.error().describe()) + '\n'};
  Mailbox theirs;
  bool has_passed_end = false;
  if (connected)
    pump({inner, ours}, {outer, theirs}, [&] {
      if (theirs.unsent.empty()) theirs.unsent.swap(ours.received);
      if (ours.unsent.empty()) ours.unsent.swap(theirs.received);
      if (ours.has_ended && theirs.unsent.empty() && !std::exchange(has_passed_end, true))
        outer.end_sending();
      return !theirs.has_ended || !theirs.received.empty();
    });
  send_the_rest({inner, ours});
}

void carry(const Intercept& request, const Fd& client, const Fd& server, Authorities& authorities,
           const Mediator::Report& report) {
  const Interception& terms = request.terms;
  for (const Fd* socket : {&client, &server}) tune_for_relaying(*socket);
  const std::optional<bool> is_encrypted = speaks_tls(client, terms.port);
  if (!is_encrypted) return;
  Stream inner(client);
  Stream outer(server);
  Mediator mediator(terms, *is_encrypted, report);
  if (*is_encrypted) {
    const auto context = authorities.own.context_for(terms.host);
    report(Handshake{});
    const Result<> accepted = context ? inner.accept(context->get()) : fail(context.error());
    if (!accepted && accepted.error().kind != ErrorKind::disconnected)
      report(ConnectionFailed{cat("a program could not connect to ", terms.host,
                                  ", whose requests sandboxd reads: ", accepted.error().message,
                                  "; have it trust the authorities in $SSL_CERT_FILE")});
    report(Handshake{.is_over = true});
    if (!accepted) return;
    if (const Result<> connected =
            connect_verified(outer, terms.host, request.authorities, authorities);
        !connected)
      mediator.give_up(connected.error().describe());
  }
  Mediator::State state = mediator.advance();
  bool has_passed_end = false;
  if (state == Mediator::State::open)
    pump({inner, mediator.client}, {outer, mediator.server}, [&] {
      state = mediator.advance();
      // That is how a server learns that a client has given up waiting.
      if (mediator.has_sent_all() && !std::exchange(has_passed_end, true)) outer.end_sending();
      return state == Mediator::State::open;
    });
  send_the_rest({inner, mediator.client});
  if (state == Mediator::State::broken) return reset_on_close(client);
  inner.end_sending();
  linger(client);
}

}  // namespace sandboxd
