"""Starts the example server on a free loopback port, and talks to it byte by byte."""

import http.client
import os
import re
import socket
import subprocess
import time
import unittest

PROGRAM = os.environ['HTTP_SERVER']
# Seconds to wait for what must happen. Only a failing test waits this long.
PATIENCE = 30
HELLO = b'Hello, world!\n'
# A sanitizer's finding must fail the server's exit status.
ENVIRONMENT = {**os.environ, 'UBSAN_OPTIONS': 'halt_on_error=1', 'TSAN_OPTIONS': 'halt_on_error=1'}


def get(target, headers=''):
    return f'GET {target} HTTP/1.1\r\nHost: test\r\n{headers}\r\n'.encode()


def post(body):
    return b'POST /echo HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n%s' % (len(body), body)


class Client:
    def __init__(self, port, receive_buffer=None):
        self.socket = socket.socket()
        if receive_buffer:
            self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, receive_buffer)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket.settimeout(PATIENCE)
        self.input = self.socket.makefile('rb')
        self.port = port
        self.headers = None

    def send(self, data):
        self.socket.sendall(data)
        return self

    def reply(self, has_body=True):
        """The next reply's status and body."""
        status = int(self.input.readline().split()[1])
        self.headers = http.client.parse_headers(self.input)
        return status, self.input.read(int(self.headers['Content-Length']) if has_body else 0)

    def is_at_end(self):
        return self.input.read(1) == b''

    def close(self):
        self.input.close()
        self.socket.close()


class ServerTest(unittest.TestCase):
    """Each test ends by checking that its server drains and exits cleanly."""

    def start(self, *options, **popen):
        self.clients = []
        self.exit_status = 0
        self.server = subprocess.Popen([PROGRAM, '--port=0', *options], text=True, env=ENVIRONMENT,
                                       stdout=subprocess.PIPE, stderr=subprocess.PIPE, **popen)
        self.addCleanup(self.server.kill)
        self.addCleanup(self.stop)
        self.url = self.server.stdout.readline().split()[-1].rstrip('/')
        self.port = int(self.url.rpartition(':')[2])

    def stop(self):
        for client in self.clients:
            client.close()
        self.server.terminate()
        errors = self.server.communicate(timeout=PATIENCE)[1]
        self.assertEqual(self.server.returncode, self.exit_status, errors)

    def connect(self, **options):
        client = Client(self.port, **options)
        self.clients.append(client)
        client.socket.connect(('127.0.0.1', self.port))
        return client

    def ask(self, request):
        client = self.connect()
        reply = client.send(request).reply()
        client.close()
        return reply

    def await_that(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            self.assertLess(time.monotonic(), deadline, 'it never happened')
            time.sleep(0.002)

    def gauge(self, name):
        return int(re.search(rf'\b{name}=(\d+)', self.ask(get('/dump'))[1].decode())[1])
