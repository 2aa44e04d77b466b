#include "cli/command_line.h"

#include <getopt.h>

#include <algorithm>

#include "base/environment.h"
#include "base/version.h"
#include "cli/program.h"

namespace sandboxd {
namespace {

// Larger than any short option's letter. getopt_long returns this plus the option's index.
constexpr int kFirstLongCode = 256;

std::string_view last_word(std::string_view text) { return text.substr(text.rfind(' ') + 1); }

}  // namespace

std::string_view CommandLine::Option::long_name() const {
  const std::size_t dashes = names.find("--");
  return dashes == std::string_view::npos ? "" : names.substr(dashes);
}

void CommandLine::add(Option option) {
  option.topic = topic_;
  options_.push_back(std::move(option));
}

void CommandLine::flag(std::string_view names, bool& into, std::string_view help) {
  add({names, "", help, [&into](const std::string& /*none*/) { into = true; }});
}

void CommandLine::value(std::string_view names, std::string_view value_name,
                        std::optional<std::string>& into, std::string_view help) {
  add({names, value_name, help, [&into](std::string text) { into = std::move(text); }});
}

void CommandLine::values(std::string_view names, std::string_view value_name,
                         std::vector<std::string>& into, std::string_view help) {
  add({names, value_name, help, [&into](std::string text) { into.push_back(std::move(text)); },
       true});
}

void CommandLine::required(std::string_view name, std::string& into, std::string_view help) {
  add({name, "", help, [&into](std::string text) { into = std::move(text); }, false, true});
}

CommandLine& CommandLine::subcommand(std::string_view name, std::string summary) {
  CommandLine& added = subcommands_.emplace_back(cat(name_, ' ', name), std::move(summary));
  added.listed_under_ = topic_;
  return added;
}

Result<bool> CommandLine::parse(std::vector<std::string> arguments) {
  chosen_ = true;
  bool help = false;
  bool version = false;
  if (!topic_.empty()) topic("Other");
  flag("-h,--help", help, "Print this help");
  if (!name_.contains(' ')) flag("--version", version, "Print the version");
  TRY(take_options(arguments));
  if (help) print_help();
  if (version) print(cat(name_, ' ', kVersion, '\n'));
  if (help || version) return false;

  if (command_ != nullptr) {
    *command_ = std::move(arguments);
  } else if (subcommands_.empty()) {
    TRY(take_positionals(arguments));
  } else if (!arguments.empty()) {
    for (CommandLine& chosen : subcommands_) {
      if (last_word(chosen.name_) == arguments[0])
        return chosen.parse({arguments.begin() + 1, arguments.end()});
    }
    return unknown(arguments[0]);
  }
  return true;
}

// The options in getopt_long's terms.
struct CommandLine::Syntax {
  std::string letters;
  std::list<std::string> names;
  std::vector<option> table;

  explicit Syntax(const CommandLine& line)
      : letters(line.command_ != nullptr || !line.subcommands_.empty() ? "+:" : ":") {
    for (int code = kFirstLongCode; const Option& entry : line.options_) {
      const bool takes_value = !entry.value_name.empty();
      if (!entry.positional() && entry.names[1] != '-')
        letters += cat(entry.names[1], takes_value ? ":" : "");
      if (!entry.long_name().empty()) {
        table.push_back({names.emplace_back(entry.long_name().substr(2)).c_str(),
                         takes_value ? 1 : 0, nullptr, code});
      }
      ++code;
    }
    table.push_back({});
  }
};

namespace {

// The option that getopt has just read, as it was typed, from the last two words that it took.
std::string_view typed_option(std::string_view last, std::string_view earlier) {
  const std::string_view word = optarg != nullptr && optarg == last.data() ? earlier : last;
  return word.substr(0, word.find('='));
}

}  // namespace

Result<> CommandLine::take_options(std::vector<std::string>& arguments) {
  const Syntax syntax(*this);
  arguments.insert(arguments.begin(), name_);
  std::vector<char*> words = exec_array(arguments);
  const auto count = static_cast<int>(arguments.size());
  const auto word = [&](int index) {
    return std::string_view(words.at(static_cast<std::size_t>(index)));
  };
  optind = 0;
  for (int code = 0; (code = getopt_long(count, words.data(), syntax.letters.c_str(),
                                         syntax.table.data(), nullptr)) != -1;) {
    const std::string_view typed = typed_option(word(optind - 1), word(std::max(optind - 2, 0)));
    if (code == ':') return invalid(cat(typed, " needs a value"), cat("see ", name_, " --help"));
    if (code == '?' && optopt >= kFirstLongCode) return invalid(cat(typed, " takes no value"));
    if (code == '?') return unknown(optopt == 0 ? typed : cat('-', static_cast<char>(optopt)));
    const Option& entry = code >= kFirstLongCode
                              ? options_.at(static_cast<std::size_t>(code - kFirstLongCode))
                              : *std::ranges::find_if(options_, [&](const Option& candidate) {
                                  return !candidate.positional() && candidate.names[1] == code;
                                });
    // Reject abbreviated options: one that works today would break when another option is added.
    if (code >= kFirstLongCode && typed != entry.long_name()) return unknown(typed);
    const bool is_flag = entry.value_name.empty();
    entry.take(is_flag ? "" : optarg);
    if (entry.long_name().empty()) continue;
    given_.push_back(is_flag ? std::string(entry.long_name())
                             : cat(entry.long_name(), '=', optarg));
  }
  arguments = std::vector<std::string>(words.begin() + optind, words.end() - 1);
  return {};
}

Result<> CommandLine::take_positionals(std::span<const std::string> arguments) {
  for (const Option& entry : options_) {
    if (!entry.positional()) continue;
    if (arguments.empty() && entry.is_required)
      return invalid(cat(entry.names, " is missing"), "usage: " + usage());
    const std::size_t count =
        entry.repeats ? arguments.size() : std::min<std::size_t>(1, arguments.size());
    for (const std::string& argument : arguments.first(count)) entry.take(argument);
    arguments = arguments.subspan(count);
  }
  if (arguments.empty()) return {};
  return invalid(cat("unexpected argument '", arguments[0], "'"), "usage: " + usage());
}

Failure CommandLine::unknown(std::string_view word) const {
  std::vector<std::string_view> known;
  std::string remedy = cat("see ", name_, " --help");
  for (const Option& entry : options_) {
    if (!entry.long_name().empty() && word.starts_with("--")) known.push_back(entry.long_name());
  }
  for (const CommandLine& command : subcommands_) known.push_back(last_word(command.name_));
  const auto completed =
      std::ranges::find_if(known, [&](std::string_view name) { return name.starts_with(word); });
  return invalid(cat("unknown ", word.starts_with('-') ? "option '" : "command '", word, "'"),
                 suggest(completed == known.end() ? word : *completed, known, std::move(remedy)));
}

std::string CommandLine::usage() const {
  std::string text = name_ + " [OPTIONS]";
  for (const Option& entry : options_) {
    if (!entry.positional()) continue;
    text += entry.is_required ? cat(' ', entry.names)
                              : cat(" [", entry.names, entry.repeats ? "...]" : "]");
  }
  if (command_ != nullptr) text += " [--] COMMAND [ARG...]";
  return subcommands_.empty() ? text : text + " COMMAND";
}

void CommandLine::print_help() const {
  using Row = std::vector<std::string>;
  using Section = std::pair<std::string_view, std::vector<Row>>;
  std::vector<Section> sections;
  const auto list = [&](std::string_view heading, Row row) {
    const auto found = std::ranges::find(sections, heading, &Section::first);
    Section& section = found == sections.end() ? sections.emplace_back() : *found;
    section.first = heading;
    section.second.push_back(std::move(row));
  };
  for (const CommandLine& command : subcommands_)
    list(command.listed_under_, {"", std::string(last_word(command.name_)), command.summary_});
  for (const Option& entry : options_) {
    list(entry.topic, {"", cat(entry.names, ' ', entry.positional() ? "" : entry.value_name),
                       std::string(entry.help)});
  }
  print(cat("Usage: ", usage(), "\n\n", summary_, '\n'));
  for (const auto& [heading, rows] : sections) {
    print(heading.empty() ? "\n" : cat('\n', heading, ":\n"));
    print_table(rows);
  }
  if (!examples_.empty()) print(cat("\nExamples:\n", examples_, '\n'));
}

}  // namespace sandboxd
