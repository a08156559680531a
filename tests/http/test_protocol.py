"""What goes over the wire."""

import os
import socket
import threading
import time

from harness import HELLO, ServerTest, get, post

CHUNKED = b'POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n'


class Protocol(ServerTest):
    def setUp(self):
        self.start('--selectors=2')

    def assert_refused(self, request, status):
        client = self.connect().send(request)
        self.assertEqual(client.reply()[0], status, request[:60])
        self.assertTrue(client.is_at_end())

    def test_keeps_a_connection_alive_across_both_kinds_of_route(self):
        client = self.connect()
        for _ in range(200):
            self.assertEqual(client.send(get('/')).reply(), (200, HELLO))
            self.assertEqual(client.send(get('/sleep?ms=0')).reply(), (200, b'Slept.\n'))

    def test_answers_a_pipeline_in_order(self):
        requests = b''.join(post(b'%d' % i) + get('/sleep?ms=0') for i in range(300))
        client = self.connect().send(requests)
        client.socket.shutdown(socket.SHUT_WR)
        for i in range(300):
            self.assertEqual(client.reply(), (200, b'%d' % i))
            self.assertEqual(client.reply(), (200, b'Slept.\n'))
        self.assertTrue(client.is_at_end())

    def test_notices_a_request_that_comes_while_another_blocks(self):
        client = self.connect().send(get('/sleep?ms=100'))
        self.await_that(lambda: self.gauge('submitted') == 1)
        client.send(get('/'))
        self.assertEqual([client.reply()[1], client.reply()[1]], [b'Slept.\n', HELLO])

    def test_takes_a_request_a_byte_at_a_time(self):
        client = self.connect()
        for byte in post(b'abc') + get('/sleep?ms=1'):
            client.send(bytes([byte]))
            time.sleep(0.0005)
        self.assertEqual([client.reply(), client.reply()], [(200, b'abc'), (200, b'Slept.\n')])

    def test_writes_in_parts_to_a_slow_reader_and_serves_others_meanwhile(self):
        # More than the kernel's buffers hold.
        bodies = [os.urandom(65536) for _ in range(200)]
        client = self.connect(receive_buffer=4096)
        writer = threading.Thread(target=client.send, args=[b''.join(map(post, bodies))])
        writer.start()
        writer.join(0.2)
        self.assertEqual(self.ask(get('/')), (200, HELLO))
        for body in bodies:
            self.assertTrue(client.reply() == (200, body))
        writer.join()

    def test_reads_a_chunked_body(self):
        self.assertEqual(self.ask(CHUNKED + b'2\r\nab\r\n1\r\nc\r\n0\r\n\r\n'), (200, b'abc'))

    def test_closes_when_asked_to(self):
        for request in get('/', 'connection:  CLOSE\r\n'), get('/sleep', 'Connection: close\r\n'), \
                b'GET / HTTP/1.0\r\n\r\n':
            client = self.connect().send(request)
            self.assertEqual(client.reply()[0], 200)
            self.assertEqual(client.headers['Connection'], 'close')
            self.assertTrue(client.is_at_end())

    def test_keeps_an_old_client_alive_if_it_asks(self):
        client = self.connect().send(b'GET / HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n' * 2)
        self.assertEqual([client.reply(), client.reply()], [(200, HELLO)] * 2)
        self.assertEqual(client.headers['Connection'], 'keep-alive')

    def test_a_wrong_route_is_an_error_that_keeps_the_connection(self):
        client = self.connect()
        self.assertEqual(client.send(get('/nowhere')).reply()[0], 404)
        self.assertEqual(client.send(get('/echo')).reply()[0], 405)
        self.assertEqual(client.headers['Allow'], 'POST')
        self.assertEqual(client.send(get('/sleep?ms=10001')).reply()[0], 400)
        self.assertEqual(client.send(b'HEAD / HTTP/1.1\r\n\r\n').reply(has_body=False), (200, b''))
        self.assertEqual(client.send(get('http://test/?query')).reply(), (200, HELLO))

    def test_computes_for_as_long_as_it_is_asked(self):
        client = self.connect()
        for target in '/compute', '/compute?us=0':
            self.assertEqual(client.send(get(target)).reply(), (200, b'Computed.\n'))
        began = time.monotonic()
        self.assertEqual(client.send(get('/compute?us=30000')).reply(), (200, b'Computed.\n'))
        self.assertGreaterEqual(time.monotonic() - began, 0.029)

    def test_a_bad_time_to_compute_gets_400_with_the_rule(self):
        client = self.connect()
        for query in 'us=10000001', 'us=-1', 'us=', 'us=1x', 'us=' + '9' * 30, 'ms=1', 'u':
            self.assertEqual(client.send(get('/compute?' + query)).reply(),
                             (400, b'The query must be us=N, with N from 0 to 10000000.\n'), query)

    def test_a_malformed_request_gets_400(self):
        for request in (b'nonsense\r\n\r\n', b'\0\xff', b'GET /\r\n\r\n', b'GET / HTTP/7.0\r\n\r\n',
                        get('/', 'no colon\r\n'), get('/', 'Content-Length: -1\r\n'),
                        get('/', 'Content-Length: 1\r\nTransfer-Encoding: chunked\r\n')):
            self.assert_refused(request, 400)

    def test_a_request_past_a_limit_is_refused_before_it_ends(self):
        self.assert_refused(b'GET /' + b'a' * 2048, 414)
        self.assert_refused(b'GET / HTTP/1.1\r\nLong: ' + b'a' * 8192, 431)
        self.assert_refused(b'POST /echo HTTP/1.1\r\nContent-Length: 65537\r\n\r\n', 413)
        self.assert_refused(CHUNKED + b'1\r\na\r\n10000\r\n', 413)
        self.assert_refused(post(bytes(1 << 20)), 413)
        self.assertEqual(self.ask(get('/?' + 'a' * 2046, 'Long: ' + 'a' * 6000 + '\r\n')), (200, HELLO))

    def test_outlives_clients_that_vanish(self):
        for request in b'', b'GET / HT', get('/sleep?ms=1') * 3, get('/dump') * 100:
            self.connect().send(request).close()
        self.assertEqual(self.ask(get('/')), (200, HELLO))
