import asyncio
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx
from support import ROOT, WAIT_SECONDS, Case, Relay, eventually, folder, new_home
from talaria._calls import Calls

import talaria as package
from talaria import ApiError, AsyncTalaria, ServerUnavailable, Talaria, Tool, current_call

THREE_CALLS = "for n in range(3):\n    print(tools.charge(n=n))\n'done'"

DIES_IN_A_CALL = """if True:
    import os, sys
    from talaria import Talaria

    def charge(n: int):
        print(n)
        if n == 1:
            os.kill(os.getpid(), 9)
        return n

    Talaria().execute(sys.argv[1], [charge], on_start=print)"""


def is_listening(url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(url).port)) == 0


class RecoveryTest(Case):
    def setUp(self):
        self.charged, self.printed = [], []

    def charge(self, n: int):
        self.charged.append(n)
        return n

    def assert_whole(self, run):
        self.assertEqual((run.result, run.error, run.output), ("done", None, "0\n1\n2\n"))
        self.assertEqual(self.charged, [0, 1, 2])
        self.assertEqual("".join(map(str, self.printed)), run.output)

    def left_by_a_killed_client(self, code):
        run_id, *charged = self.program(DIES_IN_A_CALL, code).stdout.read().split()
        self.assertEqual(charged, ["0", "1"])
        return run_id

    def left_in_its_first_call(self):
        options = {"code": "tools.charge(n=1)", "tools": [Tool(self.charge)._definition()]}
        headers = {"authorization": f"Bearer {self.talaria.token}"}
        response = httpx.post(f"{self.talaria.url}/v1/runs", json=options, headers=headers, trust_env=False)
        return response.json()["run_id"]

    def test_a_ten_line_program_calls_its_own_function(self):
        example = ROOT / "examples/own_tools.py"
        self.assertLessEqual(len(example.read_text().splitlines()), 10)
        self.assertNotIn(ROOT, Path(package.__file__).parents)

        # Neither a Deno on PATH nor a proxy may matter. This relay would note any request that was sent to it.
        with Relay() as proxy:
            env = {name: value for name, value in os.environ.items() if name.lower() != "no_proxy"}
            env |= {"TALARIA_HOME": str(new_home()), "http_proxy": proxy.url, "HTTP_PROXY": proxy.url}
            output = subprocess.check_output([sys.executable, example], env=env, cwd=folder(), timeout=WAIT_SECONDS)
        self.assertEqual((output, proxy.connections), (b"7.75\n", 0))

    def test_a_private_server_ends_with_a_parent_that_is_killed(self):
        source = "import time, talaria; print(talaria.Talaria.start().url); time.sleep(99)"
        parent = self.program(source, TALARIA_HOME=str(new_home()))
        url = parent.stdout.readline().strip()

        self.assertTrue(is_listening(url))
        parent.kill()
        eventually(lambda: not is_listening(url))

    def test_a_server_that_cannot_start_says_why(self):
        home, progress = new_home(), []
        (home / "config.yaml").write_text("server: [")

        async def start():
            async with AsyncTalaria.start(home=home, workspace=folder(), on_progress=progress.append):
                pass

        self.assertRaisesRegex(ServerUnavailable, "(?s)ended before it was ready.*config.yaml", asyncio.run, start())
        self.assertIn("config.yaml", "".join(progress))

    def test_a_server_that_is_not_there_is_reported_at_once(self):
        with socket.socket() as reserved:
            reserved.bind(("127.0.0.1", 0))
            with Talaria(f"http://127.0.0.1:{reserved.getsockname()[1]}", "token") as talaria:
                self.assertRaisesRegex(ServerUnavailable, "Check the URL", talaria.execute, "1")

    def test_killing_the_server_in_a_call_loses_nothing_and_repeats_nothing(self):
        with Talaria.start(home=new_home(), workspace=folder()) as talaria:
            first = talaria._async._http.server.process

            def charge(n: int):
                if n == 1:
                    first.kill()
                    first.wait()
                return self.charge(n)

            self.assert_whole(talaria.execute(THREE_CALLS, [charge], on_output=self.printed.append))

            # Also when the script is not waiting for the client, and so has to be resumed.
            second = talaria._async._http.server.process
            code = "import time\ntools.charge(n=3)\nprint('sleeping')\ntime.sleep(0.5)\ntools.charge(n=4)"
            run = talaria.execute(code, [charge], on_output=lambda _: second.kill())
            self.assertEqual((run.result, run.output, self.charged), (4, "sleeping\n", [0, 1, 2, 3, 4]))
            self.assertEqual(second.poll(), -9)
        self.assertFalse(is_listening(talaria.url))

    def test_lost_responses_and_dropped_connections_repeat_nothing(self):
        with Relay() as relay, Talaria(relay.url, self.talaria.token) as talaria:
            relay.lose = ["POST /v1/runs", "/tool_results"]
            has_printed = threading.Event()

            def charge(n: int):
                if n == 2:
                    has_printed.wait(WAIT_SECONDS)
                    relay.drop_all()
                return self.charge(n)

            def note(piece):
                self.printed.append(piece)
                has_printed.set()

            self.assert_whole(talaria.execute(THREE_CALLS, [charge], on_output=note, metadata={"job": "flaky"}))
        self.assertEqual((relay.lose, len(self.talaria.runs(metadata={"job": "flaky"}))), ([], 1))

    def test_an_attach_that_fails_does_not_make_the_next_one_repeat_a_call(self):
        run_id = self.left_in_its_first_call()

        with Relay() as relay, Talaria(relay.url, self.talaria.token, reconnect_timeout=0) as talaria:
            relay.lose = ["/attach"]
            self.assertRaises(ServerUnavailable, talaria.attach, run_id, [self.charge])
            self.assertEqual((talaria.attach(run_id, [self.charge]).error_code, self.charged), ("outcome_unknown", []))

    def test_a_run_that_is_cancelled_after_a_dropped_connection_is_not_resumed(self):
        with Relay() as relay, Talaria(relay.url, self.talaria.token) as talaria, ThreadPoolExecutor() as pool:
            ids = []
            running = pool.submit(talaria.execute, "import time; time.sleep(30)", on_start=ids.append)

            eventually(lambda: "wait=true" in "".join(relay.requests))
            relay.requests.clear()
            relay.drop_all()

            eventually(lambda: "wait=true" in "".join(relay.requests))
            self.talaria.cancel(ids[0])
            self.assertEqual(running.result().status, "interrupted")

    def test_a_run_that_is_cancelled_while_the_client_is_away_is_not_resumed(self):
        with Relay() as relay, Talaria(relay.url, self.talaria.token) as talaria:

            def charge(n: int):
                self.talaria.cancel(current_call().run_id)
                relay.lose = ["/tool_results"]
                return self.charge(n)

            run = talaria.execute(THREE_CALLS, [charge])

        again = self.talaria.attach(run.run_id, [self.charge], retry=True)
        self.assertEqual((run.status, again.status, self.charged), ("interrupted", "interrupted", [0]))

    def test_a_result_outlasts_the_reconnect_timeout(self):
        with Relay() as relay, Talaria(relay.url, self.talaria.token, reconnect_timeout=0) as talaria:
            relay.lose = ["/tool_results"]
            with self.assertRaisesRegex(ServerUnavailable, "did not come back") as caught:
                talaria.execute(THREE_CALLS, [self.charge])

            self.assert_whole(talaria.attach(caught.exception.run_id, on_output=self.printed.append))

    def test_after_a_client_is_killed_another_finishes_its_run_and_repeats_no_call(self):
        code = """for n in range(3):
            try:
                print(tools.charge(n=n))
            except ToolError as error:
                print(error.code)"""
        run = self.talaria.attach(self.left_by_a_killed_client(code), [self.charge])

        self.assertEqual((run.status, run.output, self.charged), ("success", "0\noutcome_unknown\n2\n", [2]))

    def test_a_call_whose_outcome_is_unknown_is_made_again_on_request(self):
        run_id = self.left_by_a_killed_client(THREE_CALLS)
        self.assertRaisesRegex(TypeError, "started with the tool charge", self.talaria.attach, run_id)
        self.assertEqual(self.talaria.attach(run_id, [self.charge]).error_code, "outcome_unknown")
        self.assertEqual(self.charged, [])

        run = self.talaria.attach(run_id, [self.charge], retry=True)
        self.assertEqual((run.result, run.output, self.charged), ("done", "0\n1\n2\n", [1, 2]))

    def test_a_client_that_attaches_takes_the_run_over_so_no_call_is_made_twice(self):
        has_attached, has_left, second = threading.Event(), threading.Event(), []

        def charge(n: int):
            has_left.wait(WAIT_SECONDS)
            return self.charge(n)

        def look():
            tools = {"look": Tool(has_attached.set, effects=[]), "charge": charge}
            second.append(pool.submit(self.talaria.attach, current_call().run_id, tools, on_output=self.printed.append))
            has_attached.wait(WAIT_SECONDS)

        with ThreadPoolExecutor() as pool:
            try:
                with self.assertRaisesRegex(ApiError, "HTTP 412, taken_over"):
                    self.talaria.execute(f"tools.look()\n{THREE_CALLS}", [look, self.charge])
            finally:
                has_left.set()
        self.assert_whole(second[0].result())

    def test_calls_that_may_have_begun_are_not_made_again_if_they_are_listed_in_several_pauses(self):
        async def serve():
            calls = Calls({"charge": Tool(self.charge)}, 1)
            calls.assume_started(["charge", "charge"])
            for count in (1, 2, 3):
                calls.update("run", [{"id": str(n), "name": "charge", "input": {"n": n}} for n in range(count)])
            await calls.changed.wait()
            return ["outcome_unknown" in result for result in calls.results.values()]

        self.assertEqual((asyncio.run(serve()), self.charged), ([True, True, False], [2]))

    def test_a_call_that_only_reads_is_made_again(self):
        run_id = self.left_by_a_killed_client(THREE_CALLS)
        self.charged.append(0)

        self.assert_whole(
            self.talaria.attach(run_id, [Tool(self.charge, effects=["read"])], on_output=self.printed.append)
        )

    def test_a_call_that_uses_the_network_is_not_made_again(self):
        for effects in (["network"], ["read", "network"]):
            run = self.talaria.attach(self.left_in_its_first_call(), [Tool(self.charge, effects=effects)])
            self.assertEqual((run.error_code, self.charged), ("outcome_unknown", []))

    def test_attach_calls_back_while_a_run_that_it_resumed_is_running(self):
        options = {"home": new_home(), "workspace": folder()}
        with Talaria.start(**options) as owner, Talaria(owner.url, owner.token, reconnect_timeout=0) as first:
            server = owner._async._http.server.process
            with self.assertRaises(ServerUnavailable) as caught:
                first.execute("import time\nprint(1)\ntime.sleep(30)", on_output=lambda _: server.kill())
            server.wait()

            self.assertEqual(owner.attach(caught.exception.run_id, on_start=owner.cancel).status, "interrupted")

    def test_a_workspace_is_used_again_after_a_lost_response(self):
        local = folder() / "local"
        with Relay() as relay, Talaria(relay.url, self.talaria.token) as talaria:
            talaria.runs(limit=1)
            relay.lose = ["POST /v1/workspaces"]
            workspace = talaria.create_workspace()

            for method, action, expected in [
                ("PUT", lambda: workspace.write("a", "tea"), 3),
                ("GET", lambda: workspace.download("a", local), 3),
                ("PUT", lambda: workspace.upload("b", local), 3),
                ("GET", lambda: workspace.read("b"), b"tea"),
                ("DELETE", lambda: workspace.remove("a"), None),
            ]:
                relay.lose.append(f"{method} /v1/workspaces")
                self.assertEqual((action(), relay.lose), (expected, []))
            self.assertRaisesRegex(ApiError, "HTTP 404", workspace.remove, "a")

    def test_a_server_elsewhere_is_reached_by_httpx_on_connections_that_tcp_probes(self):
        async def main():
            async with AsyncTalaria(self.talaria.url, self.talaria.token) as talaria:
                talaria._http._loopback = None
                self.assert_whole(await talaria.execute(THREE_CALLS, [self.charge], on_output=self.printed.append))

                async with talaria._http.stream("GET", "/healthz") as response:
                    connection = response.extensions["network_stream"].get_extra_info("socket")
                    self.assertTrue(connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE))

        asyncio.run(main())

    def test_closing_the_client_ends_a_request_that_waits(self):
        with Relay() as relay, ThreadPoolExecutor() as pool:
            talaria, ids = Talaria(relay.url, self.talaria.token), []
            running = pool.submit(talaria.execute, "import time; time.sleep(30)", on_start=ids.append)
            eventually(lambda: "wait=true" in "".join(relay.requests))
            talaria.close()
            self.assertRegex(str(running.exception(WAIT_SECONDS)), "closed")
        self.talaria.cancel(ids[0])
