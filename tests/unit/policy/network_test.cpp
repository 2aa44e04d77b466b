#include "policy/network.h"

#include <gtest/gtest.h>

#include "policy/address.h"
#include "policy/url.h"

namespace sandboxd {
namespace {

using namespace std::string_literals;

// Guard 23.
TEST(Address, OnlyWhatLeadsAwayFromTheHostIsPublic) {
  for (const char* text : {"0.0.0.0",
                           "10.255.255.255",
                           "100.100.100.200",
                           "127.0.0.1",
                           "127.255.0.1",
                           "168.63.129.16",
                           "169.254.169.254",
                           "172.16.0.0",
                           "172.31.255.255",
                           "192.0.0.192",
                           "192.168.1.1",
                           "198.19.255.255",
                           "224.0.0.1",
                           "255.255.255.255",
                           "::",
                           "::1",
                           "::127.0.0.1",
                           "::ffff:127.0.0.1",
                           "::ffff:a9fe:a9fe",
                           "64:ff9b::10.0.0.1",
                           "64:ff9b:1::1",
                           "2002:7f00:1::",
                           "2001::1",
                           "fd00:ec2::254",
                           "fe80::1",
                           "fec0::1",
                           "ff02::1"})
    EXPECT_FALSE(Address::parse(text).value().is_public()) << text;
  for (const char* text :
       {"9.255.255.255", "11.0.0.0", "100.128.0.0", "172.15.255.255", "172.32.0.0", "198.20.0.0",
        "223.255.255.255", "::ffff:11.0.0.1", "64:ff9b::11.0.0.1", "2600::1"})
    EXPECT_TRUE(Address::parse(text).value().is_public()) << text;
}

// Guard 22.
TEST(HostName, HasOneNormalForm) {
  EXPECT_EQ(normalize_host("WWW.Example.COM."), "www.example.com");
  EXPECT_EQ(normalize_host("xn--bcher-kva.test"), "xn--bcher-kva.test");
  EXPECT_EQ(normalize_host("11.0.0.1"), "11.0.0.1");
  for (const std::string& text :
       {""s, "."s, "a..b"s, ".a"s, "a.."s, "a b"s, "a\0.b"s, "a%eth0"s, "a/b"s, "u@a"s,
        "bücher.test"s, "-a.test"s, "2130706433"s, "0x7f.1"s, "127.1"s, "011.0.0.1"s,
        "::ffff:1.2.3.4"s, std::string(64, 'a') + ".test"})
    EXPECT_FALSE(normalize_host(text)) << text;
}

// Guard 21.
TEST(NetworkPolicy, EmptyDeniesAndDenyWins) {
  NetworkPolicy policy;
  EXPECT_FALSE(policy.allows("a.test", std::nullopt));
  policy.allow = {*parse_allowed_host("*.a.test"), *parse_allowed_host("git.test:22")};
  policy.deny = {*parse_host_rule("no.a.test"), *parse_host_rule("tls.a.test:80")};
  EXPECT_TRUE(policy.allows("x.y.a.test", 443));
  EXPECT_FALSE(policy.allows("x.a.test", 22));
  EXPECT_FALSE(policy.allows("a.test", 443));
  EXPECT_FALSE(policy.allows("xa.test", 443));
  EXPECT_FALSE(policy.allows("git.test", 443));
  EXPECT_FALSE(policy.allows("no.a.test", std::nullopt));
  EXPECT_FALSE(policy.allows("tls.a.test", 80));
  EXPECT_TRUE(policy.allows("tls.a.test", std::nullopt));
}

TEST(NetworkPolicy, OnlyAnIndexesOwnPortMayBePrivate) {
  const NetworkPolicy policy{.allow = {{"index.test", 3141, true}, {"*.test", 22}}};
  EXPECT_TRUE(policy.may_be_private("index.test", 3141));
  EXPECT_FALSE(policy.may_be_private("index.test", 22));
}

TEST(Proxy, ExceptionsTakePortsAndRanges) {
  const auto list = parse_no_proxy("a.test:8080 10.1.0.0/16,1.2.3.4, fd00::/8,9.0.0.0/99");
  EXPECT_TRUE(is_proxy_exception(list, "x.a.test", 8080));
  EXPECT_FALSE(is_proxy_exception(list, "x.a.test", 443));
  EXPECT_TRUE(is_proxy_exception(list, "10.1.255.1", 80));
  EXPECT_FALSE(is_proxy_exception(list, "10.2.0.1", 80));
  EXPECT_TRUE(is_proxy_exception(list, "1.2.3.4", 80));
  EXPECT_FALSE(is_proxy_exception(list, "9.0.0.0", 80));
}

TEST(Proxy, ExceptionsMatchWholeLabels) {
  NetworkPolicy policy;
  ASSERT_TRUE(read_proxy_settings(
      policy, {{"https_proxy", "proxy.test:3128"}, {"NO_PROXY", "localhost, .Corp.test"}}));
  EXPECT_EQ(policy.proxy_for("a.corp.test", 443), nullptr);
  EXPECT_EQ(policy.proxy_for("a.test", 80), nullptr);
  ASSERT_NE(policy.proxy_for("mycorp.test", 443), nullptr);
  EXPECT_EQ(policy.proxy_for("mycorp.test", 443)->port, 3128);
}

TEST(Url, ItsPublicTextHasNoSecret) {
  EXPECT_EQ(Url::parse("HTTPS://me:p@ss@Index.test:8/a?token=x")->public_text(),
            "https://index.test:8/a");
}

}  // namespace
}  // namespace sandboxd
