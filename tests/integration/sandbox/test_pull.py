"""sandbox-ctl rootfs pull."""

import contextlib
import json
import os
import random
import select
import signal
import socket
import threading
from pathlib import Path

import pytest

from support.images import (HERE, Blobs, digest_of, images, packed, skopeo_copy, system,
                            write_folder)
from support.registries import (HTPASSWD, LOGIN, Mock, encoded, log_in, serve_tokens,
                                start_docker_registry)
from support.servers import make_certificate
from support.site import PATIENCE, descendants, ok, refused

BASIC = "Basic " + encoded(LOGIN)
TOP_LAYER = packed({"top": random.Random(1).randbytes(200_000)})
TOP = digest_of(TOP_LAYER)


@pytest.fixture
def new_mock():
    """Each has an image of two layers, with the tag "latest"."""
    def make(*arguments, **options):
        mock = stack.enter_context(contextlib.closing(Mock(*arguments, **options)))
        mock.tags["latest"] = mock.blobs.image([system(), TOP_LAYER])
        return mock

    with contextlib.ExitStack() as stack:
        yield make


@pytest.fixture
def mock(new_mock):
    return new_mock()


def pull(site, registry, image="app", *arguments, **options):
    return site.ctl("rootfs", "pull", f"{getattr(registry, 'address', registry)}/{image}",
                    *arguments, "--plain-http", **options)


def failed(finished, *phrases):
    """Like `refused`, but lines of progress may come first."""
    finished.stderr = finished.stderr.splitlines(keepends=True)[-1]
    refused(finished, *phrases)


def stored_files(site):
    return [path for folder in ("images", "scratch") for path in (site.state / folder).rglob("*")
            if not path.is_dir()]


def forget(site, name="app"):
    ok(site.ctl("rootfs", "rm", name))


@pytest.mark.parametrize("scheme", [pytest.param("basic", marks=pytest.mark.both_accounts),
                                    "token"])
def test_an_image_is_pulled_from_a_real_registry_behind_a_login(site, mock, scheme):
    passwords = {"realm": "tests", "path": str(site.write(site.top / "htpasswd", HTPASSWD))}
    registry = start_docker_registry(
        site, {"htpasswd": passwords} if scheme == "basic" else serve_tokens(site, mock))
    blobs = Blobs()
    other = HERE | {"architecture": "s390x"}
    index = blobs.index(blobs.image([{"a": b"1"}], made_for=other, platform=other),
                        blobs.image([system(), {".wh.dev": b"", "top": b"2\n"}], platform=HERE))
    source = f"oci:{write_folder(site, 'layout', blobs.layout(index))}"
    for name, form in [("team/app:1.0", "oci"), ("public/old:latest", "v2s2")]:
        skopeo_copy(site, source, f"docker://{registry}/{name}", "--all", "--format", form,
                    "--dest-tls-verify=false", "--dest-creds", LOGIN)

    failed(pull(site, registry, "team/app:1.0"), "401", f"docker login {registry}")
    if scheme == "token":
        assert ok(pull(site, registry, "public/old", "anonymous")) == "anonymous\n"
    log_in(site, registry, "tess:wrong")
    failed(pull(site, registry, "team/app:1.0"), "401", "your login")
    log_in(site, registry)
    failed(pull(site, registry, "team/app:2.0"), "404", "manifest unknown")
    failed(site.ctl("rootfs", "pull", f"{registry}/team/app:1.0"), "--plain-http")
    for image, name in [("team/app:1.0", "app-1.0"), ("public/old", "old"),
                        (f"team/app@{index['digest']}", f"app-{index['digest'][7:19]}")]:
        assert ok(pull(site, registry, image)) == name + "\n"
        assert ok(site.sh("cat /etc/name /top; echo $FROM", "--rootfs", name)) == "tiny\n2\nimage\n"
    assert images(site)["old"]["origin"] == f"{registry}/public/old:latest"


def test_no_layer_is_fetched_twice_and_layers_go_with_their_last_image(site, mock):
    base = digest_of(packed(system()))
    mock.tags["other"] = mock.blobs.image([system(), {"a": b"1"}, {"a": b"1"}])
    together = [site.spawn(site.programs / "sandbox-ctl", "rootfs", "pull", "--plain-http",
                           f"{mock.address}/{image}") for image in ("app", "lib:other")]
    assert [each.communicate()[0] for each in together] == ["app\n", "lib-other\n"]
    assert "up to date" in pull(site, mock).stderr
    assert "is here already" in pull(site, mock, "app", "twin").stderr
    failed(pull(site, mock, "app:other", "app"), "another image is called 'app'")
    for layer in (base, TOP, digest_of(packed({"a": b"1"}))):
        assert len(mock.asked_for(layer)) == 1

    def kept(digest):
        return list(site.state.glob(f"images/layers/*/blobs/sha256/{digest[7:]}"))

    assert len({path.stat().st_ino for path in kept(base)}) == 1
    kept(TOP)[0].write_bytes(b"damaged")
    ok(pull(site, mock, "app", "mended"))
    assert kept(TOP)[0].read_bytes() == TOP_LAYER
    for name in ("app", "twin", "mended"):
        forget(site, name)
    assert kept(base) and not kept(TOP)
    forget(site, "lib-other")
    # A pull that is killed while it unpacks leaves this.
    site.write(site.state / "images/layers/draft/blobs/sha256" / TOP[7:], TOP_LAYER)
    ok(site.ctl("gc"))
    assert stored_files(site) == []


def test_kept_layers_count_towards_the_disk_limit(site, mock):
    site.configure(max_total_disk="5M")
    for number, size in enumerate([1_500_000, 1_500_000, 2_500_000]):
        mock.tags[str(number)] = mock.blobs.image([{"a": random.Random(number).randbytes(size)}])
    ok(pull(site, mock, "app:0"))
    before = stored_files(site)
    failed(pull(site, mock, "app:1"), "it holds more than", "max_total_disk")
    failed(pull(site, mock, "app:2"), "its layers take more than", "max_total_disk")
    assert stored_files(site) == before
    forget(site, "app-0")
    ok(pull(site, mock, "app:2"))


def test_a_swapped_or_endless_blob_leaves_nothing(site, mock):
    """Guard 41."""
    manifest = mock.tags["latest"]["digest"]
    config = json.loads(mock.blobs[manifest])["config"]["digest"]
    other = mock.blobs.image([system()], ["FROM=swapped"])["digest"]
    mock.tags["index"] = mock.blobs.index(mock.tags["latest"])

    def swap(content, headers=None):
        return lambda request: request.reply(200, content, headers)

    for image, ending, answer, phrase in [
            ("app", TOP, swap(TOP_LAYER[::-1]), "does not have its digest"),
            ("app", config, swap(b"{}"), "does not have its digest"),
            (f"app@{manifest}", manifest, swap(mock.blobs[other]), "does not have its digest"),
            ("app:index", manifest, swap(mock.blobs[other]), "does not have its digest"),
            ("app", "latest", swap(mock.blobs[other], {"Docker-Content-Digest": manifest}),
             "does not have its digest"),
            ("app", TOP, lambda request: request.reply_without_end(), "sent more than"),
            ("app", config, lambda request: request.reply_without_end(), "larger than 4"),
            ("app", "latest", lambda request: request.reply_without_end(), "larger than 4"),
            ("app", "latest", lambda request: request.reply_without_end(404), "404"),
            ("app", "latest", swap(b"{}", {f"X-{n}": "x" * 999 for n in range(99)}), "of headers")]:
        mock.on(ending, answer)
        mock.flooded = 0
        failed(pull(site, mock, image), phrase)
        assert stored_files(site) == [] and mock.flooded < 64 << 20


def test_a_cut_connection_is_resumed_or_leaves_nothing(site, mock):
    def cut(request):
        request.reply(200, TOP_LAYER[:5000], length=len(TOP_LAYER))

    mock.on(TOP, cut)
    failed(pull(site, mock), "layer 2 of 2", "try again")
    assert len(mock.asked_for(TOP)) == 5 and stored_files(site) == []

    def whole(request):
        request.reply(200, TOP_LAYER)

    def busy(request):
        request.reply(429, b"", {"Retry-After": 1})

    for answers, note in [([cut, busy, mock.serve], "429; trying again in 1"),
                          ([cut, lambda request: request.reply(503), whole], "503; trying again")]:
        mock.on(TOP, lambda request, answers=answers: answers.pop(0)(request))
        finished = pull(site, mock)
        assert ok(finished) == "app\n" and note in finished.stderr
        assert mock.asked_for(TOP)[-1]["Range"] == "bytes=5000-"
        forget(site)
    mock.on("latest", lambda request: request.reply(429, b"", {"Retry-After": 3600}))
    failed(pull(site, mock), "429", "try again in 1h")


@pytest.mark.both_accounts
def test_the_worker_is_confined_reports_progress_and_dies_with_the_pull(site, mock):
    """Guard 41."""
    is_over = threading.Event()

    def trickle(request):
        request.reply(200, b"", length=len(TOP_LAYER))
        while not is_over.wait(0.05):
            request.wfile.write(bytes(100))

    mock.on(TOP, trickle)
    ok(site.ctl("rootfs", "list"))
    pulling = site.spawn(site.programs / "sandbox-ctl", "rootfs", "pull", "--plain-http",
                         f"{mock.address}/app")
    try:
        assert any("fetched" in line for line in pulling.stderr)
        worker, = descendants(pulling.pid)
        status = Path(f"/proc/{worker}/status").read_text()
        for line in ["sandbox-pull", "Seccomp:\t2", "NoNewPrivs:\t1", "CapPrm:\t" + "0" * 16]:
            assert line + "\n" in status
        assert "Uid:\t0\t" not in status
        for pid in (pulling.pid, site.daemon_pid()) if os.geteuid() == 0 else ():
            assert "libcurl" not in Path(f"/proc/{pid}/maps").read_text()
        ended = os.pidfd_open(worker)
        pulling.send_signal(signal.SIGKILL)
        assert select.select([ended], [], [], PATIENCE)[0]
        os.close(ended)
    finally:
        is_over.set()
    assert stored_files(site) == []
    mock.answer = mock.serve
    ok(pull(site, mock))


def test_a_login_follows_no_redirect_to_another_host_or_port(site, mock, new_mock):
    """Guard 41."""
    log_in(site, mock.address)

    def redirect_to(place):
        mock.demand(BASIC, 'Basic realm="a"', lambda request: (
            mock.serve(request) if request.path.startswith("/moved") else
            request.reply(307, b"", {"Location": place + request.path + "?signature=hush"})))

    redirect_to("/moved")
    ok(pull(site, mock))
    for store in (new_mock(), new_mock("127.0.0.2")):
        forget(site)
        redirect_to(f"http://{store.address}")
        ok(pull(site, mock))
        # Nor can the other host ask for it.
        store.demand("never", f'Bearer realm="http://{store.address}/token", Basic')
        finished = pull(site, mock, "app", "again")
        failed(finished, f"{store.address} answered 401")
        assert store.logins_seen() == set() and "hush" not in finished.stderr
        assert not [path for path, _ in store.requests if path.startswith("/token")]
    redirect_to(f"file://{site.top}")
    failed(pull(site, mock), "not an http or https URL")
    mock.answer = lambda request: request.reply(302, b"", {"Location": request.path})
    failed(pull(site, mock), "redirects more than 10 times")


def test_a_token_server_on_another_host_gets_the_login_only_if_it_is_named(site, mock, new_mock):
    """Guard 41."""
    tokens, elsewhere = new_mock("127.0.0.2"), new_mock("127.0.0.3")
    tokens.answer = lambda request: request.reply(200, json.dumps({"access_token": (
        "good" if request.headers["Authorization"] == BASIC or
        request.form.get("refresh_token") == ["a&b"] else "anonymous")}).encode())
    mock.demand("Bearer good", f'Basic realm="a, b", bearer scope="registry:catalog:*",'
                f'Realm="http://{tokens.address}/token?a=b"')
    log_in(site, mock.address)
    failed(pull(site, mock), "not sent", "--login-host 127.0.0.2")
    assert tokens.logins_seen() == set()
    named = ["app", "--login-host", "127.0.0.2"]
    ok(pull(site, mock, *named))
    assert tokens.requests[-1][0] == "/token?a=b&scope=repository%3Aapp%3Apull"
    assert BASIC not in mock.logins_seen()

    site.write(site.home / ".docker/config.json", json.dumps(
        {"auths": {mock.address: {"auth": encoded("tess:"), "identitytoken": "a&b"}}}))
    failed(pull(site, mock), "not sent")
    ok(pull(site, mock, *named))
    tokens.answer = lambda request: request.reply(
        307, b"", {"Location": f"http://{elsewhere.address}/token"})
    failed(pull(site, mock, *named), "307")
    assert elsewhere.requests == []
    log_in(site, mock.address)
    failed(pull(site, mock, *named), "404")
    assert elsewhere.requests and elsewhere.logins_seen() == set()


def test_a_token_that_expires_is_renewed(site, mock):
    issued = []

    def answer(request):
        if request.path.startswith("/token"):
            issued.append(f"t{len(issued)}")
            request.reply(200, json.dumps({"token": issued[-1]}).encode())
        elif request.headers["Authorization"] == f"Bearer t{int(request.path.endswith(TOP))}":
            mock.serve(request)
        else:
            request.reply(401, b"",
                          {"WWW-Authenticate": f"Bearer realm=http://{mock.address}/token"})

    mock.answer = answer
    ok(pull(site, mock))
    assert issued == ["t0", "t1"]


def test_tls_is_verified_and_never_dropped(site, mock, new_mock):
    """Guard 41."""
    certificate = make_certificate(site, "localhost")
    secure = new_mock(certificate=certificate)
    registry = f"localhost:{secure.server_port}"
    command = ["rootfs", "pull", f"{registry}/app"]
    log_in(site, registry)
    failed(site.ctl(*command), "certificate", "SSL_CERT_FILE")
    failed(site.ctl(*command, env={"SSL_CERT_FILE": "/missing"}), "SSL_CERT_FILE", "/missing")
    for variable, path in [("SSL_CERT_DIR", site.project), ("CURL_CA_BUNDLE", certificate[0]),
                           ("SSL_CERT_FILE", certificate[0])]:
        trust = {"env": {variable: str(path)}}
        ok(site.ctl(*command, **trust))
    failed(site.ctl("rootfs", "pull", f"{secure.address}/app", **trust), "certificate")
    plain = f"http://localhost:{mock.server_port}/token"
    secure.demand("never", f'Bearer realm="{plain}"')
    failed(site.ctl(*command, **trust), "without TLS")
    secure.answer = lambda request: request.reply(307, b"", {"Location": plain})
    failed(site.ctl(*command, **trust), "without TLS")
    assert mock.requests == []


def test_proxies_are_used_but_not_for_loopback(lab, site, mock, new_mock):
    """The lab has no route out, should a name be looked up."""
    certificate = make_certificate(site, "registry.test")
    secure, proxy = new_mock(certificate=certificate), new_mock()

    def tunnel(request):
        with socket.create_connection(secure.server_address) as upstream:
            request.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            ends = {upstream: request.connection, request.connection: upstream}
            while data := (ready := select.select(list(ends), [], [])[0][0]).recv(1 << 16):
                ends[ready].sendall(data)
        request.close_connection = True

    ok(pull(site, mock, env={"all_proxy": proxy.address}))
    assert proxy.requests == []
    ok(pull(site, "registry.test", env={"HTTP_PROXY": f"http://{proxy.address}"}))
    assert proxy.requests[0][0] == "http://registry.test/v2/app/manifests/latest"
    forget(site)
    proxy.answer = tunnel
    env = {"HTTPS_PROXY": f"http://{LOGIN.replace('s:w', 's%3Aw')}@{proxy.address}",
           "SSL_CERT_FILE": str(certificate[0])}
    ok(site.ctl("rootfs", "pull", "registry.test/app", env=env))
    assert proxy.asked_for("registry.test:443")[0]["Proxy-Authorization"] == BASIC
    failed(site.ctl("rootfs", "pull", "registry.test/app", env=env | {"no_proxy": ".test"}),
           "resolve host")


def test_logins_as_people_and_tools_store_them(site, mock):
    mock.demand(BASIC, "Basic")
    folder = site.mkdir(site.top / "docker")
    env = {"DOCKER_CONFIG": str(folder), "PATH": f"{folder}:{site.env['PATH']}"}

    def pull_with(config):
        site.write(folder / "config.json",
                   config if isinstance(config, bytes) else json.dumps(config))
        return pull(site, mock, "team/app", env=env)

    good, wrong = {"auth": encoded(LOGIN)}, {"auth": encoded("a:b")}
    text = json.dumps({"auths": {mock.address: good}}, indent=1).replace("\n", "\r\n")
    for config in [text.encode("utf-8-sig"), text.encode("utf-16"),
                   {"auths": {f"https://{mock.address}/v1/": good}},
                   {"auths": {mock.address: {"auth": encoded(LOGIN + "\n")}}},
                   {"auths": {mock.address: {"username": "tess", "password": "pass:word"}}},
                   {"auths": {mock.address: wrong, f"{mock.address}/team": good,
                              f"{mock.address}/team/a": wrong}}]:
        ok(pull_with(config))
    for config in [b"", {"auths": {"127.0.0.1": good, mock.address + "0": good}}]:
        failed(pull_with(config), "has no login")
    refused(pull_with(b'{"auths": {\n!'), "config.json:2:1")
    refused(pull_with({"auths": {mock.address: {"auth": "hush"}}}), "USER:PASSWORD in base64")
    refused(pull_with({"credsStore": "../x"}), "not a valid name")

    reply = json.dumps({"Username": "tess", "Secret": "pass:word"})
    for name, script in [("ring", f"[ $1$(cat) = get{mock.address} ] && echo '{reply}'"),
                         ("empty", "echo credentials not found in native keychain; exit 1"),
                         ("locked", "echo it is locked; exit 1")]:
        site.write(folder / f"docker-credential-{name}", f"#!/bin/sh\n{script}\n", 0o755)
    ok(pull_with({"credsStore": "ring", "auths": {mock.address: {}}}))
    ok(pull_with({"credsStore": "empty", "credHelpers": {mock.address: "ring"}}))
    refused(pull_with({"credsStore": "empty"}), "has no login")
    for name, note in [("locked", "it is locked"), ("absent", "not on the PATH")]:
        finished = pull_with({"credsStore": name, "auths": {mock.address: good}})
        assert ok(finished) == "app\n" and note in finished.stderr


def test_what_is_no_image_for_this_machine_is_refused_before_any_layer(site, mock):
    blobs, other = mock.blobs, HERE | {"architecture": "s390x"}
    manifest = json.loads(blobs[mock.tags["latest"]["digest"]])
    layer = manifest["layers"][1]
    nested = mock.tags["latest"]
    for _ in range(5):
        nested = blobs.index(nested)
    for content, phrase in [
            (blobs.index(blobs.image([TOP_LAYER], platform=other)), "it is for linux/s390x"),
            (blobs.image([TOP_LAYER], made_for=other), "it is for linux/s390x"),
            (nested, "nest too deeply"),
            (manifest | {"config": layer | {"mediaType": "a/chart"}}, "of the type a/chart"),
            (manifest | {"layers": [layer] * 501}, "more than 500 layers"),
            (manifest | {"layers": [layer | {"size": 2**64 - 1}]}, "max_total_disk"),
            (manifest | {"layers": [layer | {"size": -1}]}, "not a whole number"),
            (manifest | {"layers": [layer | {"digest": "sha256:../a"}]}, "not a SHA-256 digest"),
            (manifest | {"more": [0] * 200_000}, "more than 100000 values"),
            ({"schemaVersion": 1, "fsLayers": []}, "schema 1"),
            (b"<html>", "not a manifest")]:
        is_descriptor = isinstance(content, dict) and "digest" in content
        mock.tags["bad"] = content if is_descriptor else blobs.add(content, "manifest.v1+json")
        refused(pull(site, mock, "app:bad"), phrase)
    assert mock.asked_for(TOP) == []


def test_references_and_names(site, mock):
    here = mock.address
    for reference, phrase in [
            ("debian", "names no registry"), ("team/app:1", "names no registry"),
            ("debian:12", "names no registry"), (f"http://{here}/app", "is a URL"),
            (f"{LOGIN}@{here}/app", "has a login"), (f"{here}/App", "lower-case"),
            (f"{here}/a/../b", "repository's name"), (f"{here}/", "repository's name"),
            (f"{here}/app:é", "tag"),
            (f"{here}/app:", "tag"), (f"{here}/app:a?b", "tag"), (f"{here}/app@md5:0", "SHA-256"),
            ("127.0.0.1:0/app", "not a port"), (f"{here}/{'a' * 100_000}", "longer than 512")]:
        finished = site.ctl("rootfs", "pull", reference)
        refused(finished, phrase)
        assert LOGIN not in finished.stderr
    refused(pull(site, mock, "app", "../x"), "not a valid name")
    assert mock.requests == []
    mock.tags["_" * 128] = mock.tags["latest"]
    assert ok(pull(site, mock, "a/b__c:" + "_" * 128)) == "b__c-" + "_" * 59 + "\n"
    # A digest decides, and the tag beside it is not looked up.
    assert ok(pull(site, mock, f"app:gone@{mock.tags['latest']['digest']}")) == "app-gone\n"
    assert len(os.listdir(site.state / "images/trees")) == 1
