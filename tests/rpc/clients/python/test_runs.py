import asyncio
import contextlib
import io
import re
import signal
import threading
from datetime import datetime
from pathlib import PurePath

from support import PNG, ROOT, SHOW_PNG, WAIT_SECONDS, Case, eventually, folder

from talaria import ApiError, ApprovalRequired, AsyncTalaria, FileChange, RunFailed, Talaria, TalariaError, Tool

RISKY = "tools.terminal(command='mkdir -p old && rm -rf old && echo gone')['stdout'].strip()"
ASK = "tools.clarify(question='Which?', choices=['red', 'blue'])['user_response']"


class RunsTest(Case):
    def test_a_run_has_its_output_result_and_displays(self):
        run = self.talaria.execute(f"print('hi')\n{SHOW_PNG}\ninputs['n'] + 1", inputs={"n": 1})

        self.assertEqual((run.ok, run.output, run.result), (True, "hi\n", 2))
        self.assertEqual([(each.mime_type, each.data) for each in run.displays], [("image/png", PNG)])
        self.assertEqual(self.talaria.get(run.run_id), run)

    def test_a_failed_script_is_a_result_and_a_bad_request_is_an_error(self):
        run = self.talaria.execute("1 / 0")

        self.assertEqual(run.status, "error")
        self.assertRaisesRegex(RunFailed, "ZeroDivisionError", run.raise_for_status)
        self.assertRaisesRegex(ApiError, "blank.*HTTP 400", self.talaria.execute, " ")
        with Talaria(self.talaria.url, "wrong") as stranger:
            self.assertRaisesRegex(ApiError, "HTTP 401", stranger.execute, "1")

    def test_output_streams_while_a_tool_is_at_work(self):
        pieces, has_printed = [], threading.Event()

        def note(piece):
            pieces.append((piece.stream, piece.text))
            has_printed.set()

        def wait():
            return has_printed.wait(WAIT_SECONDS)

        code = "import sys\nprint('a\\u2028b')\nseen = tools.wait()\nprint('end', file=sys.stderr, end='')\nseen"
        self.assertIs(self.result(code, [wait], on_output=note), True)
        self.assertEqual(pieces, [("stdout", "a\u2028b\n"), ("stderr", "end")])

    def test_an_error_in_a_callback_cancels_the_run(self):
        ids = []
        with self.assertRaises(ZeroDivisionError):
            self.talaria.execute(
                "import time\nprint(1)\ntime.sleep(99)", on_start=ids.append, on_output=lambda _: 1 / 0
            )
        self.assertEqual(self.talaria.get(ids[0]).status, "interrupted")

    def test_an_error_of_the_client_in_a_callback_cancels_the_run_too(self):
        for callback in ("on_start", "on_output", "on_question"):
            with self.assertRaisesRegex(ApiError, "HTTP 404") as caught:
                options = {"on_question": lambda _: "red", callback: lambda _: self.talaria.get("missing")}
                self.talaria.execute(f"import time\nprint(1)\n{ASK}\ntime.sleep(99)", **options)
            self.assertEqual(self.talaria.get(caught.exception.run_id).status, "interrupted")

    def test_a_request_that_cannot_be_made_says_why_at_once(self):
        with Talaria(self.talaria.url, "two\nlines") as talaria:
            self.assertRaisesRegex(TalariaError, "character that HTTP does not allow", talaria.execute, "1")

        talaria = AsyncTalaria(self.talaria.url, self.talaria.token)
        with contextlib.closing(asyncio.new_event_loop()) as loop:
            loop.run_until_complete(talaria.runs(limit=1))
            self.assertRaisesRegex(TalariaError, "only one event loop", asyncio.run, talaria.execute("1"))
            loop.run_until_complete(talaria.close())

    def test_large_bodies_go_both_ways(self):
        for size in (2**19, 2**21):
            code = f"len(tools.echo(text='x' * {size}))"
            self.assertEqual(self.result(code, {"echo": lambda text: text}), size)

    def test_attach_takes_a_new_limit_on_concurrency(self):
        code = 'await tools.clarify({ question: "Go?" }); await Promise.all([tools.thread(), tools.thread()])'
        with self.assertRaises(ApprovalRequired) as caught:
            self.talaria.execute(code, {"thread": lambda: threading.get_ident()}, language="javascript")

        run = self.talaria.attach(caught.exception.run_id, on_question=lambda _: "Yes", max_concurrency=1)
        self.assertEqual(run.result, [threading.get_ident()] * 2)

    def test_callbacks_answer_approvals_and_questions(self):
        asked = []

        async def approve(approval):
            asked.append(approval.tool)
            return True

        found = self.result(f"[{RISKY}, {ASK}]", on_approval=approve, on_question=lambda question: question.choices[1])
        self.assertEqual((found, asked), (["gone", "blue"], ["terminal"]))
        self.assertEqual(self.talaria.execute(RISKY, on_approval=lambda _: False).error_code, "denied")
        self.assertEqual(self.talaria.execute(ASK, on_question=lambda _: None).error_code, "denied")

    def test_without_a_callback_the_run_waits_and_the_error_says_how_to_go_on(self):
        calls = []
        tools = {"note": lambda: calls.append(1)}
        with self.assertRaisesRegex(ApprovalRequired, "approval to call terminal.*no on_approval.*attach") as caught:
            self.talaria.execute(f"tools.note()\nfound = {RISKY}\ntools.note()\nfound", tools)

        run = self.talaria.attach(caught.exception.run_id, tools, on_approval=lambda _: "once")
        self.assertEqual((run.result, calls), ("gone", [1, 1]))

    def test_a_session_keeps_variables_and_can_call_tools(self):
        self.result("total = tools.base()", {"base": lambda: 40}, session="sums")

        self.assertEqual(self.result("total + tools.more()", {"more": lambda: 2}, session="sums"), 42)
        self.assertIs(self.result("'total' in globals()", session="sums", reset=True), False)

    def test_a_tool_can_start_a_run_but_not_in_the_session_that_waits_for_it(self):
        def inner(session: str):
            return self.result("1", session=session)

        run = self.talaria.execute(
            "print(tools.inner(session='inner'))\ntools.inner(session='outer')", [inner], session="outer"
        )
        self.assertEqual(run.output, "1\n")
        self.assertIn("'outer' is in use by the run that called", run.error)
        self.assertEqual(inner("outer"), 1)

    def test_a_dict_names_a_lambda_that_has_effects(self):
        tools = {"the_answer": Tool(lambda: 42, effects=["read"])}

        self.assertEqual(self.result("tools.the_answer()", tools, toolsets=["safe"]), 42)
        self.assertNotIn("<lambda>", self.talaria.code_tool(tools).description)

    def test_the_native_engine_is_not_confused_by_this_package(self):
        self.assertEqual(self.result("tools.one()", {"one": lambda: 1}, engine="native", on_approval=lambda _: True), 1)

    def test_ctrl_c_cancels_the_run(self):
        source = """if True:
            import sys, time
            from talaria import Talaria, current_call

            def work():
                print(current_call().run_id)
                time.sleep(99)

            sys.stderr = sys.stdout
            try:
                Talaria().execute("tools.work()", [work])
            except KeyboardInterrupt:
                print("interrupted")"""
        process = self.program(f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n{source}")
        run_id = process.stdout.readline().strip()
        process.send_signal(signal.SIGINT)

        self.assertEqual(process.stdout.read(), "interrupted\n")
        self.assertEqual(self.talaria.get(run_id).status, "interrupted")

    def test_the_async_client_runs_scripts_at_once_and_cancels_with_its_task(self):
        def running():
            return self.talaria.runs(status="running", metadata={"job": "sleeper"})

        async def main():
            barrier = threading.Barrier(2, timeout=WAIT_SECONDS)
            async with AsyncTalaria(self.talaria.url, self.talaria.token) as talaria:
                runs = [talaria.execute("tools.meet()", {"meet": lambda: barrier.wait()}) for _ in range(2)]
                self.assertEqual({run.result for run in await asyncio.gather(*runs)}, {0, 1})

                task = asyncio.create_task(talaria.execute("import time; time.sleep(99)", metadata={"job": "sleeper"}))
                [summary] = await asyncio.to_thread(eventually, running)
                task.cancel()
                with self.assertRaises(asyncio.CancelledError):
                    await task
                self.assertEqual((await talaria.get(summary.run_id)).status, "interrupted")

        asyncio.run(main())

    def test_files_move_to_and_from_a_workspace(self):
        local, data = folder(), bytes(range(256)) * 10_000
        (local / "in.bin").write_bytes(data)
        workspace = self.talaria.create_workspace({"a.txt": "é", "b.bin": b"\xff"})

        self.assertEqual(workspace.upload("sub/50% #1?.bin", local / "in.bin"), len(data))
        self.assertEqual(workspace.upload(PurePath("chunks"), iter([b"a", b"", b"b"])), 2)
        run = self.talaria.execute("import shutil; shutil.copy('sub/50% #1?.bin', 'out.bin')", workspace=workspace)
        self.assertEqual((run.workspace, run.files_changed), (workspace.id, [FileChange("out.bin", "created")]))

        self.assertEqual(workspace.download("out.bin", local / "out.bin"), len(data))
        self.assertEqual((local / "out.bin").read_bytes(), data)
        workspace.download("b.bin", buffer := io.BytesIO())
        self.assertEqual((buffer.getvalue(), workspace.read("a.txt")), (b"\xff", "é".encode()))

        workspace.remove("out.bin")
        files = workspace.files()
        self.assertEqual(sorted(each.path for each in files), ["a.txt", "b.bin", "chunks", "sub/50% #1?.bin"])
        self.assertIsInstance(files[0].modified_at, datetime)
        self.assertRaisesRegex(ApiError, "HTTP 404", workspace.download, "out.bin", local / "in.bin")
        self.assertEqual(sorted(each.stat().st_size for each in local.iterdir()), [len(data)] * 2)
        self.assertRaises(ValueError, workspace.remove, "..")

        workspace.delete()
        self.assertRaisesRegex(ApiError, "HTTP 404", workspace.files)

    def test_the_manuals_examples_run(self):
        page = (ROOT / "docs/python-client.md").read_text().split("\n## Giving a model")[0]
        blocks = re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
        self.assertEqual(blocks[0], (ROOT / "examples/own_tools.py").read_text())

        # The first and those that connect have tests of their own.
        blocks = [block for block in blocks[1:] if "Talaria" not in block]
        self.assertGreater(len(blocks), 3)
        setup = "from talaria import *\ntalaria = Talaria()\nopen('sales.csv', 'w').write('item,total\\ntea,3\\n')"
        self.assertEqual(self.program("\n".join([setup, *blocks, "run.raise_for_status()"])).wait(), 0)
