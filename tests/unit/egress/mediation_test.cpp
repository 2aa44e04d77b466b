#include <gtest/gtest.h>

#include "base/base64.h"
#include "egress/mediation/mediator.h"
#include "host/index_logins.h"
#include "policy/request_rules.h"
#include "policy/secrets.h"

namespace sandboxd {
namespace {

const std::string kValue = "sk-live/0123+456789abcdef";
const std::string kPlaceholder = placeholder_for("TOKEN", kValue.size());

Redactor redactor_of_the_value() {
  Redactor redactor;
  redactor.add(kValue, kPlaceholder);
  return redactor;
}

// Programs save it in lasting homes.
TEST(Placeholder, NeverChanges) {
  EXPECT_EQ(placeholder_for("TOKEN", 20), "sandboxd_kxcf8lbmjyr");
  EXPECT_NE(placeholder_for("A", kShortestSecret), placeholder_for("B", kShortestSecret));
}

TEST(Redactor, FindsTheValueWhereverTheStreamIsCut) {
  const std::string text = cat("sk-", kValue, kValue, " sk-li");
  for (std::size_t cut = 0; cut <= text.size(); ++cut) {
    Redactor redactor = redactor_of_the_value();
    std::string passed = redactor.feed(text.substr(0, cut));
    passed += redactor.feed(text.substr(cut));
    EXPECT_EQ(passed + redactor.finish(), cat("sk-", kPlaceholder, kPlaceholder, " sk-li"));
  }
}

TEST(Redactor, FindsTheUsualEncodings) {
  for (const std::string& text :
       {to_base64(kValue + "b"), to_base64("a" + kValue), to_base64("ab" + kValue),
        std::string("sk-live%2F0123%2B456789abcdef"), std::string("sk-live\\/0123+456789abcdef")}) {
    const std::string redacted = redactor_of_the_value().redact(text);
    EXPECT_EQ(redacted.size(), text.size());
    EXPECT_FALSE(redacted.contains(text.substr(8, 12))) << text;
  }
}

TEST(Redactor, HoldsAWrongGuessBackJustAsARightOne) {
  for (const char* guess : {"sk-live/01", "sk-live/09", "sk-xxxxxxx"})
    EXPECT_EQ(redactor_of_the_value().feed(cat("echo ", guess)), "echo ");
  EXPECT_EQ(redactor_of_the_value().feed("data: sk-live\n"), "data: sk-live\n");
}

class MediatorTest : public testing::Test {
 protected:
  void SetUp() override {
    mediator_.client.received = "GET / HTTP/1.1\r\nHost: a.test\r\nAccept-Encoding: gzip\r\n\r\n";
    mediator_.advance();
  }

  Mediator::State respond(const std::string& bytes) {
    mediator_.server.received += bytes;
    return mediator_.advance();
  }

  Mediator mediator_{{.host = "a.test", .port = kHttpsPort, .secrets = {{"TOKEN", {}, kValue}}},
                     true,
                     [](const GatewayEvent& /*event*/) {}};
};

TEST_F(MediatorTest, ACutResponseEndsWithAReset) {
  EXPECT_EQ(respond("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n" + kValue.substr(0, 20)),
            Mediator::State::open);
  mediator_.server.has_ended = true;
  EXPECT_EQ(mediator_.advance(), Mediator::State::broken);
  EXPECT_TRUE(mediator_.client.unsent.ends_with("\r\n\r\n"));
}

TEST_F(MediatorTest, AnInterimResponseIsRedactedAndEndsNothing) {
  respond(cat("HTTP/1.1 103 ", kValue, "\r\nLink: ", kValue, "\r\n\r\nHTTP/1.1 204 No\r\n\r\n"));
  EXPECT_EQ(mediator_.client.unsent, cat("HTTP/1.1 103 ", kPlaceholder, "\r\nLink: ", kPlaceholder,
                                         "\r\n\r\nHTTP/1.1 204 No\r\n\r\n"));
}

TEST_F(MediatorTest, WhatFollowsAResponseIsNeverPassedOn) {
  EXPECT_EQ(respond("HTTP/1.1 204 No\r\n\r\n" + kValue), Mediator::State::finished);
  EXPECT_FALSE(mediator_.client.unsent.contains(kValue));
}

TEST_F(MediatorTest, ABombIsUnpackedOnlyAsFastAsItIsRead) {
  // A zlib header, and then a block that repeats one byte without end.
  const std::string start = from_base64("eNrswQEBAAAAgJD+r+4ICg==").value();
  respond(cat("HTTP/1.1 200 OK\r\nContent-Encoding: deflate\r\n\r\n", start,
              std::string(200 * kKiB, '\0')));
  EXPECT_GT(mediator_.client.unsent.size(), 256 * kKiB);
  EXPECT_LT(mediator_.client.unsent.size(), 2 * kMiB);
}

TEST(RequestRules, OnlyTheStarIsSpecial) {
  const Interception terms{.rules = {parse_request_rule("GET a.test/[a]%20b/*.git").value()}};
  EXPECT_TRUE(check_request_rules(terms, "GET", "/%5Ba%5D%20b/c/d.git"));
  for (const char* path : {"/a%20b/c.git", "/[a]%20b/c.git/", "/[a]%20b/cxgit"})
    EXPECT_FALSE(check_request_rules(terms, "GET", path)) << path;
  EXPECT_FALSE(check_request_rules(terms, "get", "/[a]%20b/c.git"));
}

TEST(Internet, IsOnlyWhatMayBePublic) {
  const NetworkPolicy network{.deny = {{"*.bad.test"}}, .allows_internet = true};
  for (const char* host : {"a.test", "1.2.3.4"}) EXPECT_TRUE(network.allows(host, kHttpsPort));
  for (const char* host : {"a.bad.test", "localhost", "a.localhost", "intranet", "127.0.0.1",
                           "10.0.0.1", "169.254.169.254", "198.18.0.9"})
    EXPECT_FALSE(network.allows(host, kHttpsPort)) << host;
  EXPECT_FALSE(network.allows("a.test", 22));
  EXPECT_FALSE(network.may_be_private("a.test", kHttpsPort));
}

TEST(Netrc, GivesOnlyTheHostsOwnEntry) {
  const char* text =
      "machine a.test login machine password #1\nmachine B.test\n login \"m e\"\n"
      "default login any password any";
  EXPECT_EQ(netrc_entry(text, "a.test"), (Environment{{"login", "machine"}, {"password", "#1"}}));
  EXPECT_EQ(netrc_entry(text, "b.test"), (Environment{{"login", "m e"}}));
  EXPECT_TRUE(netrc_entry(text, "c.test").empty());
}

}  // namespace
}  // namespace sandboxd
