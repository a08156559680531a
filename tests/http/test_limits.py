"""Overload, timeouts, the drain and the command line."""

import resource
import subprocess

from harness import HELLO, PATIENCE, PROGRAM, ServerTest, get

LONG_SLEEP = get('/sleep?ms=10000')


class Limits(ServerTest):
    def test_a_full_pool_sheds_blocking_requests_and_answers_the_rest(self):
        self.start('--selectors=1', '--max-threads=4', '--max-queued=1', '--drain-timeout=0')
        held = [self.connect().send(LONG_SLEEP) for _ in range(3)]
        self.await_that(lambda: self.gauge('submitted') == 3)

        client = self.connect().send(LONG_SLEEP + get('/'))
        self.assertEqual(client.reply()[0], 503)
        self.assertEqual(client.headers['Retry-After'], '1')
        self.assertEqual(client.reply(), (200, HELLO))
        self.assertEqual(self.gauge('rejected'), 1)

        # A drain that times out still answers each request that was accepted.
        self.server.terminate()
        self.assertEqual([client.reply()[0] for client in held], [503] * 3)
        self.exit_status = 1

    def test_a_computation_leaves_the_selector_free_and_ends_when_interrupted(self):
        self.start('--selectors=1', '--drain-timeout=0')
        computing = self.connect().send(get('/compute?us=10000000'))
        self.await_that(lambda: self.gauge('utilized') == 1)
        self.assertEqual(self.ask(get('/')), (200, HELLO))
        self.server.terminate()
        self.assertEqual(computing.reply()[0], 503)
        self.exit_status = 1

    def test_turns_away_connections_past_the_limit(self):
        self.start('--max-connections=1')
        first = self.connect()
        self.assertEqual(first.send(get('/')).reply()[0], 200)
        self.assertEqual(self.connect().reply()[0], 503)
        first.close()
        self.await_that(lambda: self.ask(get('/'))[0] == 200)

    def test_accepts_again_after_running_out_of_descriptors(self):
        self.start('--selectors=1', preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24)))
        for client in [self.connect().send(get('/')) for _ in range(40)]:
            self.assertEqual(client.reply(), (200, HELLO))
            client.close()

    def test_closes_idle_connections_but_not_one_whose_request_runs(self):
        self.start('--idle-timeout=200')
        running = self.connect().send(get('/sleep?ms=600'))
        silent, unfinished = self.connect(), self.connect().send(b'GET / HT')
        self.assertTrue(silent.is_at_end())
        self.assertTrue(unfinished.is_at_end())
        self.assertEqual(running.reply()[0], 200)
        self.assertTrue(running.is_at_end())

    def test_a_drain_finishes_what_has_begun_and_takes_no_more(self):
        self.start('--drain-timeout=60000')
        idle, unfinished = self.connect(), self.connect().send(b'GET / HT')
        running = self.connect().send(get('/sleep?ms=300'))
        self.await_that(lambda: self.gauge('submitted') == 1)
        self.server.terminate()
        self.assertTrue(idle.is_at_end())
        self.assertRaises(ConnectionRefusedError, self.connect)
        self.assertEqual(unfinished.send(b'TP/1.1\r\n\r\n').reply(), (200, HELLO))
        self.assertEqual(unfinished.headers['Connection'], 'close')
        self.assertEqual(running.reply(), (200, b'Slept.\n'))
        self.assertTrue(running.is_at_end())

    def test_listens_on_loopback_and_names_a_bad_option(self):
        self.start('--max-queued', ' 5\n')
        self.assertEqual(self.url, f'http://127.0.0.1:{self.port}')
        for option, message in (('--port=80x', '--port must be from 0 to 65535'),
                                ('--selectors=199', '--max-threads must be at least 201'),
                                ('--address=1.2.3.4.5', 'not an IP address'),
                                (f'--port={self.port}', 'Address already in use')):
            result = subprocess.run([PROGRAM, option], capture_output=True, text=True, timeout=PATIENCE)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(message, result.stderr)
