"""How each guard of docs/security.md is taken out, and the tests that must then fail.

Where a second check stands behind the first, a removal takes out both.
"""

from dataclasses import dataclass

from edits import Edit, after, always, before, never, skip, swap


@dataclass
class Removal:
    name: str
    tests: list[str]
    edits: list[Edit]


REMOVALS = []


def take_out(name, tests, *edits):
    REMOVALS.append(Removal(name, [f"test_{test}" for test in tests.split()], list(edits)))


FILTER = "runtime/seccomp/filter.cpp"
NETWORK = "runtime/policy/network.cpp"
ACCESS = "runtime/daemon/tenancy/access.cpp"
MEDIATOR = "runtime/egress/mediation/mediator.cpp"
REQUESTS = "runtime/egress/mediation/request_checks.cpp"
TRANSACTION = "runtime/workspace/worker/transaction.cpp"
PAGE = "tools/ui/page_server.cpp"
REGISTRY = "runtime/registry/worker/registry_client.cpp"
PULLER = "runtime/registry/worker/http_client.cpp"
STREAM = "mcp/http/byte_stream.cpp"
SEND_RUN = ("tools/attach/attached_run.cpp",
            "return send_request(daemon_, std::move(request), pipes);")
FOLLOW_LINKS = swap("runtime/base/folder.cpp", "RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS", "0ULL")
ANY_STREAM = skip("runtime/sandbox/jobs/execution.cpp", "if (fstatfs(pipe.get(), &file_system) < 0")
NO_LANDLOCK = skip("runtime/workspace/protocol/confined_worker.cpp", "if (landlock_version() > 0)")
ANY_ROOT = swap("runtime/workspace/unpack/extraction.cpp",
                "RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS", "0ULL")
ANY_PEER = skip("runtime/daemon/dispatch.cpp", "TRY(check_peer(connection.socket));")

# Guards 1 to 7: what a workload inherits, and can reach.
take_out("the private terminal", "the_workload_gets_a_private_terminal_and_cannot_type",
         before(*SEND_RUN, "if (request.terminal) { request.terminal.reset(); "
                           "command.terminal_streams = 0; pipes = {0, 1, 2}; }"), ANY_STREAM)
take_out("the rule against typing", "the_workload_gets_a_private_terminal_and_cannot_type",
         skip(FILTER, 'rules.deny_if("ioctl", 1, BPF_JEQ, TIOCSTI);'))
take_out("closing descriptors", "no_descriptor_leaks_in",
         skip("runtime/client/client.cpp", "posix_spawn_file_actions_addclosefrom_np("),
         skip("runtime/spawn/init_process.cpp", "if (close_range(kControlDescriptor + 1"),
         skip("runtime/init/shepherd.cpp", "close_range(next, ~0U, 0);"),
         skip("runtime/init/shepherd.cpp", "close_range(next, static_cast"))
take_out("the list of variables", "only_listed_variables_pass",
         swap("runtime/client/client.cpp", "select_environment(policy.keep_variables)",
              'select_environment({"*"})'))
take_out("filtering git's settings", "logins_and_signing_stay_outside",
         always("runtime/host/git_settings.cpp", "is_passed(setting)"),
         always("runtime/host/git_settings.cpp", "!holds_login(setting)"))
take_out("hiding the system's passwords", "passwords_in_the_systems_settings_are_hidden",
         skip("runtime/view/view_builder.cpp", "draft.hide_if_present(path);"))
take_out("the check before following", "following_never_uncovers_a_hidden_path",
         skip("runtime/sandbox/running_view.cpp", "if (has_new_match_ || would_uncover_a_path())"))
take_out("hiding toolchains' credentials", "no_shown_folder_has_its_credentials",
         skip("runtime/view/tool_view.cpp", "draft.hide_if_present(path);"))
take_out("the pipe for stdin", "a_file_on_stdin_cannot_be_reopened",
         after("tools/attach/attached_run.cpp", "std::vector<Fd> writers;",
               "if (input_) { input_.reset(); pipes = {0}; }"), ANY_STREAM)
take_out("hiding init from ptrace",
         "init_and_the_shepherd_are_out_of_reach "
         "a_correct_program_passes_the_leak_check_but_cannot_trace_init",
         swap("runtime/init/main.cpp", "prctl(PR_SET_DUMPABLE, 0)", "prctl(PR_SET_DUMPABLE, 1)"),
         swap("runtime/init/setup.cpp", "prctl(PR_SET_DUMPABLE, 0)", "prctl(PR_SET_DUMPABLE, 1)"))
take_out("resolving targets without links", "a_mount_target_does_not_follow_a_link", FOLLOW_LINKS)
take_out("the check of peers", "a_peer_inside_a_sandbox_is_refused", ANY_PEER)
take_out("the server's confinement", "the_server_confines_itself",
         skip("mcp/server/confine.cpp", "TRY(restrict_file_access({}));"),
         before("mcp/server/confine.cpp", "return confine_with_profile(", "return {};"))
take_out("the network namespace", "the_hosts_sockets_are_not_reachable",
         before("runtime/spawn/init_process.cpp", "return start_program(*program, CLONE_NEWUSER |",
                "namespaces &= ~CLONE_NEWNET;"),
         Edit("runtime/init/setup.cpp",
              "TRY(build_sandbox_network(config.egress_ports, config.host_ports, "
              "config.spare_sockets))",
              before="OUT ? [] { std::vector<Fd> idle; idle.emplace_back(socket(AF_INET, "
                     "SOCK_DGRAM | SOCK_CLOEXEC, 0)); return idle; }() : "),
         skip("runtime/init/setup.cpp", 'TRY(step("network", '))

# Guards 8 to 16: the kernel, limits and lifetimes.
take_out("the check of the architecture", "other_architectures_are_killed",
         skip(FILTER, "answer(SECCOMP_RET_KILL_PROCESS);"),
         skip(FILTER, "program_.push_back({BPF_JMP | BPF_JEQ, 1, 0, kNativeArchitecture});"))
take_out("the check of the x32 bit", "other_architectures_are_killed",
         skip(FILTER, "when(BPF_JGE, kX32Bit, SECCOMP_RET_KILL_PROCESS);"))
take_out("denying by default", "dangerous_calls_are_denied_and_named",
         swap("runtime/seccomp/profile.cpp", "builtin_seccomp_profile()",
              'std::string_view(R"({"defaultAction": "SCMP_ACT_ALLOW"})")'))
take_out("the rules against user namespaces", "fixed_rules_hold_under_a_profile_that_allows_all",
         skip(FILTER, 'rules.deny_if("unshare", 0'),
         never(FILTER, "evaluate_call(program, SYS_unshare, CLONE_NEWUSER) != kAnswerForbidden"))
take_out("the rule against listeners", "fixed_rules_hold_under_a_profile_that_allows_all",
         skip(FILTER, 'rules.deny_if("seccomp", 1'),
         never(FILTER, "evaluate_call(program, SYS_seccomp, 1, SECCOMP_FILTER_FLAG_NEW_LISTENER)"
                       " != kAnswerForbidden"))
take_out("emptying the bounding set", "the_workload_has_no_privileges",
         always("runtime/base/process/capabilities.cpp", "!holds(CAP_SETPCAP)"))
take_out("the masks in /proc", "proc_and_sys_reveal_little",
         skip("runtime/init/root_builder.cpp", "TRY(mask(join_path(mount.target, name)));"))
take_out("the read-only /proc/sys", "proc_and_sys_reveal_little",
         skip("runtime/init/root_builder.cpp", 'TRY(attach(TRY(clone_mount(proc->get(), "sys"))'))
take_out("counting tmpfs and SysV memory", "every_kind_of_memory_counts",
         after("runtime/limits/memory_meter.cpp", "MemoryMeter::file_bytes() const {", "return 0;"))
take_out("counting memfds", "every_kind_of_memory_counts",
         skip("runtime/limits/memory_meter.cpp", "memfd_bytes_ = files.memory_bytes;"))
take_out("the subreaper", "a_timeout_asks_first_and_then_kills_everything",
         skip("runtime/init/shepherd.cpp", "TRY(check(prctl(PR_SET_CHILD_SUBREAPER, 1)"),
         skip("runtime/init/reaper.cpp", "victims.push_back(child);"))
take_out("ending with the daemon", "no_workload_outlives_a_kill",
         Edit("runtime/init/reaper.cpp", "!handle_request()", after=" && (!OUT || sleep(60) == 0)"))
take_out("ending with the client", "no_workload_outlives_a_kill",
         skip("runtime/daemon/runs/run_steps.cpp", "job.cancel();"))
take_out("using a sandbox once", "a_pooled_sandbox_is_used_once",
         before("runtime/sandbox/pool.cpp", "if (context_.scheduler.background.backlog()",
                "const std::scoped_lock lock(mutex_); const auto bucket = find(sandbox->spec()); "
                "if (bucket && sandbox->alive()) return bucket->ready.push_front(sandbox);"))

# Guards 17 to 20, and 33 and 34: the project.
take_out("holding protected paths back", "protected_paths_are_held_back",
         never("runtime/workspace/worker/apply.cpp",
               "difference.is_protected && !include_protected"))
take_out("following no link in an apply", "links_stay_links_and_nothing_gains_privilege",
         before("runtime/base/tree/copy_file.cpp", "if (S_ISREG(status.st_mode)) return copy_",
                "if (S_ISLNK(status.st_mode)) return copy_regular_file(from, name, to, new_name);"),
         FOLLOW_LINKS, NO_LANDLOCK)
take_out("dropping setuid bits", "links_stay_links_and_nothing_gains_privilege",
         swap("runtime/base/tree/copy_file.cpp", "S_ISDIR(status.st_mode) ? 03777 : 0777", "07777"))
take_out("the check of the digest",
         "a_yes_binds_to_the_changes_that_were_shown "
         "an_apply_is_refused_if_the_workspace_has_changed_since",
         never("runtime/workspace/worker/apply.cpp", "!request.digest.empty()"))
take_out("keeping git away from workspaces", "the_host_runs_nothing_of_the_workspaces",
         before("tools/ctl/main.cpp", "return commands.run_chosen();",
                'best_effort(system("git status >/dev/null 2>&1"));'))
take_out("ignoring the project's policies",
         "a_projects_own_policy_is_ignored a_policy_by_name_is_the_users_and_never_the_projects",
         Edit("runtime/policy/policy_file.cpp", "const auto text = builtin_policy(name)",
              after="; text && !(OUT && chain_.empty() && path_exists(context.resolve(name)))"),
         Edit("runtime/policy/policy_file.cpp", "context.policy_file(name)",
              before="OUT && path_exists(context.resolve(name)) ? context.resolve(name) : "))
take_out("comparing files that were moved aside", "a_save_at_any_step_of_an_apply_is_kept",
         before(TRANSACTION, "return check_untouched(target, target.aside, force);",
                "return Result<>();"),
         never(TRANSACTION, "!target.holds(target.aside, expected)"))
take_out("the lock on the source", "a_second_apply_waits_for_the_first",
         never(TRANSACTION, "flock(folder.get(), LOCK_EX | LOCK_NB) < 0"))
take_out("waiting for old workers", "a_new_daemon_waits_for_a_restore_that_the_last_one_began",
         never("runtime/workspace/worker_launcher.cpp", "flock(lock.get(), LOCK_EX | LOCK_NB) < 0"),
         skip("runtime/workspace/worker/main.cpp", "TRY(check(flock(folder.get(), LOCK_EX)"))
take_out("distrusting the project's PATH entries", "the_projects_own_path_entries_widen_nothing",
         after("runtime/view/tool_view.cpp", "untrusted = draft.untrusted;", "untrusted.clear();"))
take_out("distrusting git's pointers", "a_repository_that_lies_elsewhere",
         before("runtime/view/git_view.cpp", "if (missing) draft.view.clues.push_back(",
                "if (missing) return draft.list.add(draft.list.host_mount(MountKind::bind, target, "
                "target).value());"))

# Guards 21 to 24: the network.
take_out("an empty list's denial", "an_empty_list_denies_and_deny_beats_allow",
         before("runtime/cli/policy_options.cpp", "TRY(find_secret_values(network, locations));",
                "network.allows_internet |= network.allow.empty() && !network.hosts.empty();"))
take_out("the deny list", "an_empty_list_denies_and_deny_beats_allow",
         always(NETWORK, "!denies_by_name(host, open)"))
take_out("the normal form of names", "an_empty_list_denies_and_deny_beats_allow",
         before(NETWORK, "if (looks_numeric(labels.back())", "return std::string(text);"))
take_out("the check for public addresses", "a_name_may_not_lead_to_the_host",
         never("runtime/egress/upstream.cpp", "!policy.may_be_private(host, port)"))
take_out("refusing to look up denied names", "a_denied_name_is_never_looked_up",
         Edit("runtime/egress/lookups.cpp", '#include "egress/gateway.h"',
              before="#include <netdb.h>\n"),
         before("runtime/egress/lookups.cpp", "deny(*name, std::nullopt); return",
                "gethostbyname(name->c_str());"))
take_out("the check of Host", "the_host_header_and_the_server_name_must_match",
         always("runtime/egress/protocols/http_requests.cpp", "*named == host_"))
take_out("the check of TLS server names", "the_host_header_and_the_server_name_must_match",
         never("runtime/egress/gateway.cpp", "port == kHttpsPort"))

# Guards 26 to 32: names, output, plans and keys.
take_out("the alphabet of names", "bad_requests_leave_nothing_behind",
         before("runtime/base/names.cpp", "const auto is_alphanumeric =",
                'if (name.starts_with("../")) return {};'))
take_out("the check for .. in archives", "a_broken_or_escaping_archive_leaves_nothing",
         never("runtime/workspace/unpack/extraction.cpp", 'std::ranges::count(parts, "..") > 0'),
         FOLLOW_LINKS)
take_out("resolving an archive's links in its root", "a_broken_or_escaping_archive_leaves_nothing",
         ANY_ROOT, NO_LANDLOCK)
take_out("escaping control characters", "workload_text_cannot_drive_the_terminal",
         always("runtime/base/text.cpp", "!is_control(character)"))
take_out("reporting what is not enforced", "what_is_not_enforced_is_said",
         skip("runtime/sandbox/jobs/execution.cpp", "report.not_enforced = sandbox_"))
take_out("voiding an approval", "approval_at_the_shell_holds_for_one_edition",
         skip("mcp/plans/revision.cpp", "++plan.edition;"))
take_out("the check of owners",
         "one_key_cannot_reach_anothers_sandbox anothers_handles_look_like_ones_that_do_not_exist",
         always(ACCESS, "record.owner == owner()"))
take_out("a token's one workspace", "a_token_confines_its_connection_in_the_daemon",
         never(ACCESS, "record.id != only_workspace"))
take_out("the check of roles", "every_tool_and_resource_with_every_role",
         always("runtime/model/keys.h", "key.role >= needed"))
take_out("the daemon's own check of roles", "the_daemon_checks_the_role_itself",
         always(ACCESS, "!key || only_reads(body)"))
take_out("the check of Host and Origin", "bad_requests_get_the_right_status",
         after("mcp/server/http_options.cpp",
               "check_host_and_origin(const HttpHeaders& headers) const {", "return {};"))
take_out("a web app's token", "a_web_app_opens_only_with_its_token_which_it_never_sees",
         always("mcp/server/web_proxy.cpp", "is_same_secret(token, app.token)"))
take_out("keeping the token from the app",
         "a_web_app_opens_only_with_its_token_which_it_never_sees",
         skip("mcp/server/web_proxy.cpp", 'headers.remove("cookie");'))
take_out("dropping the oldest stranger", "strangers_cannot_take_every_place",
         always("mcp/http/http_server.cpp", "oldest == clients_.end()"))

# Guards 35 to 38: secrets, request rules, homes and questions.
take_out("a secret's own port", "only_headers_to_its_own_host_get_the_value",
         Edit(NETWORK, "entry.host.covers(host, port)",
              before="(OUT && entry.host.pattern == host) || "))
take_out("the check of a request's destination", "a_request_cannot_be_meant_for_another_host",
         skip(REQUESTS, "TRY(check_destination(request, terms));"))
take_out("the check of a certificate's name", "the_host_must_prove_its_name",
         never("runtime/egress/worker/tls/stream.cpp", "!is_address"))
take_out("refusing plain HTTP", "plain_http_gets_the_value_only_at_an_added_name",
         always(MEDIATOR, "is_encrypted || terms_.trusts_plain_http"))
take_out("redacting responses", "responses_have_the_placeholder",
         skip(MEDIATOR, "redactor_.add(secret.value, placeholder_of(secret));"))
take_out("redacting variables", "the_value_is_nowhere_but_at_its_host",
         skip("runtime/client/client.cpp", "hide_secrets(secrets, value);"))
take_out("the check of overrides", "a_request_with_two_readings_is_refused",
         skip(REQUESTS, "TRY(check_overrides(request, terms));"))
take_out("the check of paths", "a_request_with_two_readings_is_refused",
         swap("runtime/policy/request_rules.cpp", "decode_request_path(path)",
              "Result<std::string>(path)"))
take_out("closing after a body", "a_body_cannot_become_a_request_at_a_server_that_ignores_it",
         never(MEDIATOR, "is_limited && has_body"))
take_out("dropping Upgrade", "no_upgrade_leads_past_the_rules",
         skip(MEDIATOR, "erase_hop_fields(request);"))
take_out("keeping a home in the state folder", "a_home_lasts_and_is_no_part_of_the_real_one",
         Edit("runtime/sandbox/layers.cpp", ".source = spec_.home, .source_id = spec_.home_id, "
              ".writable = true};",
              after=" if (struct stat real{}; OUT && stat(spec_.view.home.c_str(), &real) == 0) { "
                    "Mount& home = *std::ranges::find_if(prepared.mounts, is_home); "
                    "home.source = spec_.view.home; home.source_id = id_of(real); }"))
take_out("following no link in a home", "links_left_in_a_home_lead_nowhere", FOLLOW_LINKS,
         skip("runtime/init/mount_points.cpp", "if (parent->is_in_lasting_home) TRY(clear_"))
take_out("keeping the workload from the daemon", "the_workload_cannot_answer", ANY_PEER,
         skip("runtime/view/view_builder.cpp", "TRY(hide_daemon_files(draft));"))
take_out("the limits on a server's answers",
         "a_narrowed_connection_answers_only_what_waits_under_its_own_ask",
         skip("runtime/daemon/requests/questions.cpp", "if (access.ceiling && (!access"))
take_out("the question's random code", "the_workload_can_neither_forge_nor_disturb_the_question",
         after("tools/attach/host_prompt.cpp", "code_ = cat(100 + (random % 900));",
               'code_ = "042";'))
take_out("the bound on questions", "the_queue_is_bounded_and_nothing_is_looked_up_before_a_yes",
         never("runtime/egress/question_queue.cpp", "waiting_.size() >= kMostWaiting"))
take_out("waiting for a yes before a lookup",
         "the_queue_is_bounded_and_nothing_is_looked_up_before_a_yes",
         before("runtime/egress/lookups.cpp", "if (*is_new) context_",
                "if (*is_new) std::thread([host = *name] { gethostbyname(host.c_str()); })"
                ".detach();"))

# Guards 39 and 40: the review page.
take_out("the page's token", "only_the_holder_of_the_token_is_served_and_only_at_this_site",
         never(PAGE, '!is_same_secret(exchange.request.headers.get("authorization"), '
                     '"Bearer " + token_)'))
take_out("the page's check of Host and Origin",
         "only_the_holder_of_the_token_is_served_and_only_at_this_site",
         after(PAGE, "check_site(const mcp::HttpHeaders& headers) {", "return {};"))
take_out("refusing the page's port", "a_workload_that_is_given_the_port_is_refused",
         before("runtime/host/page_port.cpp", "const auto mark = use_mark(", "return {};"))
take_out("keeping servers from deciding", "a_server_cannot_answer_for_the_person",
         skip("runtime/daemon/requests/questions.cpp", "TRY(connection.access.check_not_narrowed("))
take_out("the artifacts' content policy", "an_artifact_gets_no_origin_and_runs_no_script",
         swap("tools/ui/route.cpp", '"Content-Security-Policy"', '"X-Nothing"'))
take_out("showing hidden characters", "markup_and_hidden_characters_stay_text",
         always("tools/ui/page/dom.js", "!HIDDEN.test(text)"))
take_out("saying what is left out", "what_cannot_be_shown_is_said",
         never("tools/ui/page/review.js", "review.count > review.files.length"))

# Guards 41 and 42: registries and peers.
take_out("the check of a blob's digest", "a_swapped_or_endless_blob_leaves_nothing",
         always("runtime/registry/pull_worker.cpp", "TRY(sha256_of(file)) == blob.digest"),
         always("runtime/workspace/unpack/saved_image.cpp", "TRY(sha256_of(blob)) == layer.digest"))
take_out("the check of a manifest's digest", "a_swapped_or_endless_blob_leaves_nothing",
         always(REGISTRY, "expected == sha256_of_content(text)"))
take_out("the check of a blob's size", "a_swapped_or_endless_blob_leaves_nothing",
         never(REGISTRY, "piece.size() > blob.size - written"))
take_out("a login's own origin", "a_login_follows_no_redirect_to_another_host_or_port",
         always(PULLER, "TRY(Origin::of(url)) == own"))
take_out("distrusting other token servers",
         "a_token_server_on_another_host_gets_the_login_only_if_it_is_named",
         always(REGISTRY, "host == lowercase(setup_.login_host)"))
take_out("verifying a registry's certificate", "tls_is_verified_and_never_dropped",
         before(PULLER, "set(CURLOPT_NOSIGNAL, 1L);", "set(CURLOPT_SSL_VERIFYPEER, 0L);"))
take_out("refusing to drop TLS", "tls_is_verified_and_never_dropped",
         never(PULLER, "!allows_plain_http_"))
take_out("the pull worker's confinement",
         "the_worker_is_confined_reports_progress_and_dies_with_the_pull",
         before("runtime/registry/worker/confine.cpp", "return confine_with_profile(",
                "return {};"))
take_out("proving the cluster secret", "only_a_holder_of_the_secret_is_a_peer",
         Edit(STREAM, "SharedSecret::from(std::string_view secret) {",
              after=' if (OUT) secret = "what every node would then have in common";'))
take_out("ignoring a client's peer headers", "only_a_holder_of_the_secret_is_a_peer",
         Edit("mcp/cluster/nodes.h", "exchange.connection().stream().is_peer()",
              before="(OUT && !exchange.request.headers.get(kFromHeader).empty()) || "))
take_out("the check of the node that was meant",
         "a_request_makes_one_hop_and_only_to_the_node_that_was_meant",
         never("mcp/cluster/nodes.cpp", "meant != own_name()"))
take_out("TLS between nodes", "nothing_crosses_between_nodes_in_the_clear",
         before(STREAM, "stream.use_secret(secret);", "return stream;"),
         before(STREAM, "use_secret(secret); if (tls_) SSL_set_accept_state",
                "is_peer_ = true; return {};"))
take_out("hiding the cluster's files", "no_sandbox_can_read_the_secret_or_the_keys",
         skip("mcp/server/cluster_options.cpp", "if (*file) ceiling.caller.policy.hide"))
