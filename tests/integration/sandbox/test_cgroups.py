"""cgroup v2 and Linux 6.1, in the guest, as an ordinary user with a delegated subtree."""

import json
import shlex

import pytest

from support.guest import Guest
from support.site import TOP, USER_ID, ok

pytestmark = pytest.mark.xdist_group("guest")

DELEGATE = f"""set -e
cd /sys/fs/cgroup
echo +memory +pids +cpu +io >cgroup.subtree_control
mkdir -p user/shell manager/init.scope elsewhere /disk/home/project
chown -R {USER_ID}:{USER_ID} user/shell manager/init.scope /disk/home
for top in user manager; do
  chown {USER_ID} $top $top/cgroup.procs $top/cgroup.subtree_control $top/cgroup.threads
done
"""


@pytest.fixture(scope="module")
def guest(tmp_path_factory, programs):
    guest = Guest(tmp_path_factory.mktemp("guest"), programs)
    try:
        assert guest.read_line() == "ready"
        assert ok(guest.as_root(DELEGATE + "uname -r")).startswith("6.1.")
        yield guest
    finally:
        guest.close()


def reported(guest, arguments, enforcer="cgroup2", before="", **options):
    finished = guest.as_user(
        f"{before} sandbox-run --discard --ro /programs --report /disk/home/report {arguments}",
        **options)
    finished.report = json.loads(ok(guest.as_root("cat /disk/home/report")) or "null")
    assert finished.report and finished.report["limits"]["enforced_by"] == enforcer, finished
    return finished


def test_doctor_finds_every_protection_on(guest):
    checks = json.loads(ok(guest.as_user("sandbox-ctl doctor --json")))["checks"]
    assert len(checks) > 20 and [check for check in checks if not check["on"]] == []


@pytest.mark.parametrize("kind", ["private", "tmp", "memfd", "sysv"])
def test_memory_is_limited_though_the_guest_has_swap(guest, kind):
    """Guard 13. The signal in the report comes from the shepherd, so the kill spared it."""
    finished = reported(guest, f"--memory 32M hog {kind} 100")
    assert (finished.returncode, finished.report["verdict"]) == (137, "out_of_memory")
    assert finished.report["cpu_ms"] > 0 and "raise --memory" in finished.stderr
    ok(reported(guest, f"--memory 200M hog {kind} 100"))


def test_pids(guest):
    finished = reported(guest, "--pids 10 hog forks 50")
    assert ok(finished) == "9\n" and "raise --pids" in finished.stderr


def test_cpu(guest):
    """The share is bounded from above, which a slow machine cannot upset."""
    finished = reported(guest, "--cpus 0.2 sh -c 'hog cpu 3; cat /sys/fs/cgroup/cpu.stat'")
    share, *lines = ok(finished).splitlines()
    assert float(share) < 0.3 and int(dict(map(str.split, lines))["nr_throttled"]) > 0


def test_io(guest):
    """The time is bounded from below, which a slow machine cannot upset."""
    assert float(ok(reported(guest, "--io-bps 2M hog direct 10"))) > 3.5


def test_the_workload_sees_its_limits_and_cannot_change_them(guest):
    """Guard 12."""
    finished = reported(guest, "--memory 64M sh -c 'cd /sys/fs/cgroup; echo max >memory.max;"
                               " cat memory.max /proc/self/cgroup'")
    assert ok(finished) == f"{64 << 20}\n0::/\n" and "Read-only" in finished.stderr


def test_a_timeout_kills_the_whole_tree(guest):
    finished = reported(guest, "--timeout 2 sh -c '(setsid sleep 77 &); sleep 77'")
    assert finished.returncode == 124 and guest.as_root("pgrep -x sleep").stdout == ""


def test_a_folder_can_be_renamed(guest):
    ok(guest.as_user("mkdir -p old/sub && echo kept >old/sub/f"))
    finished = reported(guest, """sh -c 'perl -e "rename(qq(old), qq(new)) or die"; cat new/*/f'""")
    assert ok(finished) == "kept\n"


def test_workspaces_on_this_kernel(guest):
    """The refresh of a live one, the freezer, whiteouts in a clone's layer, and the worker."""
    finished = guest.as_user("""set -e; mkdir ../ws; cd ../ws; seq 9 | xargs touch; echo a >f
        run() { id=$1; shift; sandbox-run -q --workspace $id sh -c "$*"; }
        sandbox-ctl create --live --name live; run live 'cat f; ls 1 new || :'
        sandbox-ctl create --name first
        echo b >g; mv g f; rm 1; touch new; run live 'cat f; ls 1 new || :'
        sandbox-ctl create --name second; run second 'ls 1 new || :; echo c >f; rm 2'
        run second 'touch 3; sleep 60' & until sandbox-ctl status | grep -q sleep; do :; done
        sandbox-ctl snapshot second; sandbox-ctl apply second; cat f; test ! -e 2; kill $!""")
    assert ok(finished).split() == "live a 1 first b new second new 1 c".split()


def test_following_merging_and_undo_on_this_kernel(guest):
    """With the freezer. `tools/dev guest` runs all of their tests, under the supervisor."""
    finished = guest.as_user("""set -e; mkdir ../day; cd ../day; mkfifo ../ready; seq 9 >f
        echo old >page; sandbox-ctl init >/dev/null; sandbox-run -q sed -i s/1/ours/ f
        sandbox-run -q python3 -uc "if 1:
            import ctypes, os
            libc = ctypes.CDLL(None)
            events = libc.inotify_init()
            libc.inotify_add_watch(events, b'.', 0x3ca)
            print(open('page').read(), end='')
            while os.read(events, 4096) and open('page').read() != 'new': pass
            print('heard')" >../ready &
        exec 3<../ready; read line <&3; sed -i s/9/theirs/ f; printf new >draft; mv draft page
        cat <&3; wait $!; sandbox-run -q sed -n '1p;$p' f
        sandbox-ctl apply >/dev/null; head -n 1 f; sandbox-ctl undo >/dev/null; head -n 1 f""")
    assert ok(finished).split() == "heard ours theirs ours 1".split()


def test_edits_are_told_apart_within_this_kernels_ticks(guest):
    finished = guest.as_user("""mkdir ../ticks; cd ../ticks; mkfifo ../said ../go
        for i in $(seq 8); do
          echo user >before$i; sandbox-run -q --apply sh -c "echo ours >>before$i"; echo $?
          echo old >after$i
          sandbox-run --apply sh -c "echo ours >>after$i; echo; read line" >../said <../go &
          { read line <&3; echo user >>after$i; echo >&4; wait $!; } 3<../said 4>../go
          echo $? $(cat before$i after$i)
        done""")
    assert finished.stdout == "0\n125 user ours old user\n" * 8


def test_a_first_runs_git_work_on_this_kernel(guest):
    finished = guest.as_user("""set -e; mkdir ../repository; cd ../repository; mkfifo ../up ../on
        git init -q; git config user.name T; git config user.email t@example.invalid
        touch a; git add a; git commit -qm one
        sandbox-run sh -c 'touch s; git add s; echo; read line; git commit -qm s
          git show --format= --name-status >shown' >../up <../on &
        exec 3<../up 4>../on; read line <&3
        id=$(sandbox-ctl list | awk '/repository/ { print $1 }'); sandbox-ctl diff $id --stat
        echo user >a; git commit -qam two; echo >&4; wait $!
        sandbox-run --workspace $id cat shown""")
    assert ok(finished).split() == "added 0B s A s".split()


def test_cgroups_are_removed_even_after_a_kill(guest):
    listing = "find /sys/fs/cgroup/user -type d -name 'sandbox*' -printf '%f\\n'"
    ok(guest.as_user("sandbox-run true; pkill -KILL -x sandboxd; sleep 3; sandbox-run true"))
    ok(guest.as_user("sandbox-ctl stop"))
    left = ok(guest.as_root(listing)).split()
    # A process cannot remove the cgroup that it is in, so the last daemon's own is left.
    assert len(left) == 1 and left[0].startswith("sandboxd-")


def test_without_delegation_the_supervisor_takes_over(guest):
    finished = reported(guest, "--memory 32M hog private 100 20", "supervisor",
                        before="sandbox-ctl stop;", cgroup="elsewhere")
    assert finished.report["verdict"] == "out_of_memory"
    ok(guest.as_user("sandbox-ctl stop"))
    assert ok(guest.as_root("find /sys/fs/cgroup/elsewhere -mindepth 1 -type d")) == ""


def test_root_in_a_configured_cgroup(guest):
    finished = guest.as_root("""mkdir /sys/fs/cgroup/configured /disk/root; cd /disk/root
        export HOME=/disk/root-home; sandbox-ctl config set cgroup /sys/fs/cgroup/configured
        echo private >file; chmod 700 . file
        sandbox-run --require-cgroup --ro /programs --memory 32M sh -c 'cat file; hog tmp 100'
        sandbox-ctl stop""")
    assert finished.stdout == "private\n" and "out of memory" in finished.stderr
    assert "copied" not in finished.stderr


def test_under_systemd_it_gets_a_delegated_scope_or_service(guest):
    """With a real user manager and bus. The daemon gets neither's variables."""
    runtime = f"/run/user/{USER_ID}"
    ok(guest.as_root(f"""set -e; mkdir -p /run/systemd/system {runtime}; chown {USER_ID} {runtime}
        cp /etc/passwd /run/passwd; echo user:x:{USER_ID}:{USER_ID}::/disk/home: >>/run/passwd
        mount --bind /run/passwd /etc/passwd"""))
    started = guest.as_user(f"""sandbox-ctl stop; export XDG_RUNTIME_DIR={runtime}
        units=~/.config/systemd/user; mkdir -p $units
        printf '[Socket]\\nListenStream=%%t/bus\\n' >$units/dbus.socket
        printf '[Unit]\\nRequires=dbus.socket\\n[Service]\\nExecStart=%s\\n' \\
          'dbus-daemon --session --address=systemd: --systemd-activation' >$units/dbus.service
        printf '[Unit]\\nWants=dbus.service\\n' >$units/tests.target
        setsid /lib/systemd/systemd --user --unit=tests.target >~/systemd.log 2>&1 &
        for i in $(seq 100); do busctl --user status org.freedesktop.systemd1 && exit; sleep 1; done
        cat ~/systemd.log; exit 1""", cgroup="manager/init.scope")
    try:
        ok(started)
        finished = reported(guest, "--memory 32M hog private 100", cgroup="manager/init.scope")
        assert finished.report["verdict"] == "out_of_memory"
        assert ".scope/sandboxd-" in ok(guest.as_root("cat /proc/$(pgrep -x sandboxd)/cgroup"))

        units = TOP / "tools/packaging"
        service = (units / "sandboxd.service.in").read_text().replace("@BINDIR@", "/programs")
        activated = guest.as_user(f"""set -e; sandbox-ctl stop; unset SANDBOX_HOME
            export XDG_RUNTIME_DIR={runtime}; units=~/.config/systemd/user
            echo {shlex.quote(service)} >$units/sandboxd.service
            echo {shlex.quote((units / "sandboxd.socket").read_text())} >$units/sandboxd.socket
            systemctl --user daemon-reload; systemctl --user enable --now sandboxd.socket
            for round in 1 2; do
              sandbox-run --require-cgroup echo ran
              grep -o sandboxd.service /proc/$(pgrep -x sandboxd)/cgroup
              sandbox-ctl stop; sandbox-ctl status
            done
            systemctl --user stop sandboxd.socket""", cgroup="manager/init.scope")
        assert ok(activated).splitlines() == 2 * [
            "ran", "sandboxd.service", "The daemon is not running. Any client starts it."]
    finally:
        guest.as_user("sandbox-ctl stop")
        guest.as_root("rm -r /run/systemd/system")


def test_egress_and_an_image_work_on_the_oldest_kernel(guest):
    ok(guest.as_root("busybox ip link set lo up"))
    printed = ok(guest.as_user(
        "mkdir -p ../root/bin ../served && cp /bin/busybox ../root/bin && echo ok >../served/a;"
        "busybox httpd -f -p 127.0.0.1:8000 -h ../served & server=$!;"
        "until busybox nc 127.0.0.1 8000 </dev/null; do sleep 1; done;"
        "sandbox-run --discard --allow-host demo.test:8000 --add-host demo.test:127.0.0.1"
        " curl -s demo.test:8000/a;"
        "sandbox-run --discard --rootfs ../root --as-root busybox id -u; kill $server"))
    assert printed == "ok\n0\n"
