"""Real clients: curl and wrk."""

import re
import subprocess

from harness import PATIENCE, ServerTest


def run(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True, timeout=PATIENCE).stdout


class Clients(ServerTest):
    def curl(self, *arguments):
        return run('curl', '--silent', '--fail', '--noproxy', '*', *arguments)

    def wrk(self, path, connections):
        """How many replies came, and how many of them were errors."""
        report = run('wrk', '-t1', '-d1s', f'-c{connections}', f'--timeout={PATIENCE}s', self.url + path)
        self.assertNotIn('Socket errors', report)
        errors = re.search(r'Non-2xx or 3xx responses: (\d+)', report)
        return int(re.search(r'(\d+) requests in', report)[1]), int(errors[1]) if errors else 0

    def test_curl_reaches_every_route(self):
        self.start()
        self.assertEqual(self.curl('-w', '%{num_connects}', self.url, self.url + '/sleep'),
                         'Hello, world!\n1Slept.\n0')
        self.assertEqual(self.curl('--http2', '--data', 'a b', self.url + '/echo'), 'a b')
        self.assertRegex(self.curl(self.url + '/metrics'), r'(?m)^quay_\w*submitted\w*\{pool="http"\} 1$')
        self.assertRegex(self.curl(self.url + '/dump'), '(?s)lease "selector".*lease "acceptor"')

    def test_wrk_meets_no_error(self):
        self.start('--selectors=2')
        for path in '/', '/sleep?ms=0':
            replies, errors = self.wrk(path, 64)
            self.assertGreater(replies, 0)
            self.assertEqual(errors, 0)

    def test_sheds_an_overload_and_recovers(self):
        self.start('--selectors=1', '--max-threads=6', '--max-queued=4')
        replies, errors = self.wrk('/sleep', 200)
        self.assertTrue(0 < errors < replies)
        self.assertGreaterEqual(self.gauge('rejected'), errors)
        self.await_that(lambda: self.gauge('completed') == self.gauge('submitted'))
        self.assertEqual(self.curl(self.url + '/sleep'), 'Slept.\n')
