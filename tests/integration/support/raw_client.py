"""A bare client of the daemon's socket. Tests run it as the site's user, with a script after it."""

import json
import os
import socket
import struct
import sys


class Peer:
    def __init__(self):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(sys.argv[1])
        self.reader = self.socket.makefile("rb")

    def send(self, type, descriptors=(), **body):
        payload = json.dumps({"version": sys.argv[2], "type": type, "body": body}).encode()
        socket.send_fds(self.socket, [struct.pack("I", len(payload)) + payload], descriptors)

    def receive(self):
        while True:
            message = json.loads(self.reader.read(struct.unpack("I", self.reader.read(4))[0]))
            if message["type"] not in ("Alive", "Notice"):
                return message["body"] | {"": message["type"]}

    def ask(self, type, descriptors=(), **body):
        self.send(type, descriptors, **body)
        return self.receive()


def narrowed(secret=None):
    peer = Peer()
    peer.ask("NarrowRequest", caller={"home": os.environ["HOME"]}, roots=[os.getcwd()],
             needs_key=bool(secret))
    if secret:
        assert peer.ask("SignInRequest", secret=secret)[""] == "KeyInfo"
    return peer


def shell(script):
    return {"arguments": ["sh", "-c", script]}
