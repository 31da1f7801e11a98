import asyncio
import contextlib
import contextvars
import enum
import functools
import math
import sqlite3
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Literal, TypedDict

from pydantic import BaseModel, ConfigDict, Field
from support import WAIT_SECONDS, Case, Relay, needs

from talaria import Talaria, Tool, ToolError, current_call

CATCH = "try:\n    found = {}\nexcept ToolError as error:\n    found = [error.code, str(error)]\nfound"


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


@dataclass
class Line:
    item: str
    size: Size


class Order(BaseModel):
    model_config = ConfigDict(strict=True)
    due: date
    sizes: list[Size] = []


class Node(BaseModel):
    name: str
    children: list["Node"] = []


def echo(value):
    return value


class ToolsTest(Case):
    def test_a_schema_comes_from_hints_defaults_and_the_docstring(self):
        def search(
            query: str,
            json: Literal["a", "b"] = "a",
            limit: Annotated[int, Field(ge=1)] = 5,
            page: int = Field(1, description="From 1."),
            most: float = math.inf,
        ) -> list[str]:
            """Finds things.

            Args:
                query: What to look for.

            Returns:
                Their names.
            """
            return [query, json, str(limit), str(page), str(most)]

        tool = Tool(search)
        self.assertEqual(tool.description, "Finds things.\nReturns: Their names.")
        self.assertEqual(tool.output_schema, {"type": "array", "items": {"type": "string"}})
        self.assertEqual(
            tool.input_schema,
            {
                "type": "object",
                "additionalProperties": False,
                "required": ["query"],
                "properties": {
                    "query": {"type": "string", "description": "What to look for."},
                    "json": {"type": "string", "enum": ["a", "b"], "default": "a"},
                    "limit": {"type": "integer", "minimum": 1, "default": 5},
                    "page": {"type": "integer", "default": 1, "description": "From 1."},
                    "most": {"type": "number"},
                },
            },
        )
        self.assertEqual(self.result("tools.search(query='tea')", [search]), ["tea", "a", "5", "1", "inf"])

    def test_models_dataclasses_enums_and_dates_arrive_as_such_and_can_be_returned(self):
        got = []

        def place(
            order: Order, line: Line, at: datetime, tree: Node, /, price: Decimal
        ) -> tuple[Order, Line, datetime]:
            got.extend([order, line, at, tree, price])
            return order, line, at

        given = [{"due": "2027-03-01", "sizes": ["large"]}, {"item": "tea", "size": "small"}, "2027-03-01T10:30:00"]
        code = "o, l, a = inputs['given']\n"
        code += "tools.place(order=o, line=l, at=a, tree={'name': 'a', 'children': [{'name': 'b'}]}, price='0.10')"

        self.assertEqual(self.result(code, [place], inputs={"given": given}), given)
        order, tree = Order(due=date(2027, 3, 1), sizes=[Size.LARGE]), Node(name="a", children=[Node(name="b")])
        self.assertEqual(got, [order, Line("tea", Size.SMALL), datetime(2027, 3, 1, 10, 30), tree, Decimal("0.10")])

    def test_typed_dicts_and_unusual_keys_work(self):
        class Filter(TypedDict, total=False):
            since: date

        def count(filters: list[Filter] | None, tags: list[str] = None):
            return {"tags": iter(tags or ["none"]), **{each["since"]: 1 for each in filters if each}}

        found = self.result("tools.count(filters=[{'since': '2027-03-01'}, {}], tags=None)", [count])
        self.assertEqual(found, {"tags": ["none"], "2027-03-01": 1})

    def test_numbers_and_text_stay_exact(self):
        def double(n: int) -> int:
            return n * 2

        values = [2**53 + 1, -(10**40), 0.1 + 0.2, 2.0, 1e300, 5e-324, -0.0, "é\u2028😀", {"2": None, "1": True}]
        found = self.result("[tools.echo(value=v) for v in inputs['values']]", [echo], inputs={"values": values})

        self.assertEqual(repr(found), repr(values))
        self.assertEqual(self.result("tools.double(n=2**70 + 1)", [double]), 2**71 + 2)

    def test_an_exception_becomes_a_tool_error(self):
        def missing():
            raise ToolError("No such order.", code="not_found")

        async def broken():
            return {}["tea"]

        def count(n: Annotated[int, Field(ge=0)]):
            return n

        tools = {"missing": missing, "broken": broken, "count": count, "odd": lambda: object()}
        for call, code, text in [
            ("missing()", "not_found", "No such order."),
            ("broken()", "failed", "KeyError: 'tea'"),
            ("count(n=-1)", "invalid_arguments", "n"),
            ("odd()", "failed", "JSON cannot hold a value of type object"),
        ]:
            found = self.result(CATCH.format(f"tools.{call}"), tools)
            self.assertEqual(found[0], code)
            self.assertIn(text, found[1])

    def test_nan_is_refused_wherever_it_is(self):
        class Reading(BaseModel):
            value: float
            extra: dict = {}

        for value in (math.nan, [math.inf], Reading(value=math.nan), Reading(value=1, extra={"a": math.nan})):
            found = self.result(CATCH.format("tools.read()"), {"read": functools.partial(echo, value=value)})
            self.assertIn("JSON cannot hold NaN or infinity", str(found))

    def test_a_row_with_two_columns_of_one_name_is_refused(self):
        def query():
            with contextlib.closing(sqlite3.connect(":memory:")) as database:
                database.row_factory = sqlite3.Row
                return database.execute("select 1 as id, 2 as id").fetchall()

        self.assertIn("2 values are named 'id'", self.result(CATCH.format("tools.query()"), [query])[1])

    @needs("pandas")
    def test_a_frame_or_a_series_loses_no_value_and_no_label(self):
        import pandas

        def sent(value):
            return self.result(CATCH.format("tools.read()"), {"read": lambda: value})

        frame = pandas.DataFrame({"city": ["a", "a"], "n": [1, 2]})
        for value in (frame.set_index("city")["n"], pandas.concat([frame, frame], axis=1)):
            self.assertIn("2 values are named", sent(value)[1])
        self.assertIn("cannot hold NaT", sent([pandas.NaT])[1])
        self.assertEqual(sent(pandas.Series([7], pandas.RangeIndex(2020, 2021, name="year"))), {"2020": 7})
        self.assertEqual(sent(pandas.Timestamp("2020-01-01").as_unit("ns").asm8), "2020-01-01T00:00:00.000000000")

    def test_a_pattern_means_what_it_does_in_python(self):
        def find(code: Annotated[str, Field(pattern=r"(?i)^\w\-a$", description="A code.")]):
            return code

        described = {"type": "string", "description": r"A code. Pattern: (?i)^\w\-a$"}
        self.assertEqual(Tool(find).input_schema["properties"], {"code": described})
        self.assertEqual(self.result("tools.find(code='é-A')", [find]), "é-A")
        self.assertEqual(self.result(CATCH.format("tools.find(code='a')"), [find])[0], "invalid_arguments")

    def test_a_parameter_that_no_script_could_pass_keeps_its_default(self):
        def find(text: str, thread: threading.Thread | None = None, convert: Callable = str.upper, **more):
            return convert(text)

        self.assertEqual(list(Tool(find).input_schema["properties"]), ["text"])
        self.assertEqual(self.result("tools.find(text='a')", [find]), "A")
        self.assertEqual(self.result(CATCH.format("tools.find(text='a', thread=1)"), [find])[0], "invalid_arguments")

    def test_a_result_that_the_server_refuses_fails_only_its_own_call(self):
        def nested(depth: int):
            return functools.reduce(lambda inner, _: [inner], range(depth), 0)

        code = "import asyncio\ncalls = [tools.nested(depth=d) for d in (1, 300, 2)]\n"
        code = code.replace("tools.nested(depth=d)", "asyncio.to_thread(tools.nested, depth=d)")
        code += "[getattr(r, 'code', r) for r in await asyncio.gather(*calls, return_exceptions=True)]"
        self.assertEqual(self.result(code, [nested]), [[0], "limit_exceeded", [[0]]])

    def test_methods_partials_and_generators_are_tools(self):
        class Shop:
            async def stock(self, item: str) -> int:
                return len(item)

        def orders(user: str, **filters):
            yield from [user, filters]

        tools = [Shop().stock, functools.partial(orders, user="ann")]
        self.assertEqual(self.result("[tools.stock(item='tea'), tools.orders(a=1)]", tools), [3, ["ann", {"a": 1}]])
        self.assertEqual(self.result(CATCH.format("tools.orders(user='bob')"), tools)[0], "invalid_arguments")
        self.assertNotIn("ann", str(Tool(tools[1]).input_schema))

    def test_mistakes_in_tools_are_named_before_anything_runs(self):
        def lock(which: threading.Thread): ...

        for tools, text in [
            ([lambda: 1], "not a tool name"),
            ([echo, echo], "Two tools"),
            ([lock], "which to the tool lock"),
        ]:
            self.assertRaisesRegex(TypeError, text, self.talaria.execute, "1", tools)
        self.assertRaisesRegex(TypeError, "no option 'input'", self.talaria.execute, "1", input={})

    def test_a_lone_call_runs_in_the_callers_thread_and_context(self):
        user = contextvars.ContextVar("user")
        user.set("ann")
        database = sqlite3.connect(":memory:")
        self.addCleanup(database.close)
        database.row_factory = sqlite3.Row

        def query(sql: str):
            return [user.get(), current_call().name, database.execute(sql)]

        code = "[tools.query(sql=f'select {n} as n') for n in range(2)]"
        self.assertEqual(self.result(code, [query]), [["ann", "query", [{"n": n}]] for n in range(2)])

    def test_parallel_calls_run_at_once_and_share_requests(self):
        barrier = threading.Barrier(100, timeout=WAIT_SECONDS)

        def meet(n: int):
            barrier.wait()
            return n

        code = "await Promise.all(Array.from({ length: 100 }, (_, n) => tools.meet({ n })))"
        with Relay() as relay, Talaria(relay.url, self.talaria.token) as talaria:
            self.assertEqual(talaria.execute(code, [meet], language="javascript").result, list(range(100)))
        self.assertLess(sum("tool_results" in line for line in relay.requests), 10)

    def test_each_call_is_one_request_on_a_kept_connection(self):
        with Relay() as relay, Talaria(relay.url, self.talaria.token) as talaria:
            self.assertEqual(talaria.execute("sum(tools.echo(value=n) for n in range(20))", [echo]).result, 190)

        # On a busy machine, a call may last long enough for the client to follow the run's events.
        self.assertEqual(sum(line.startswith("POST") for line in relay.requests), 21)
        self.assertLess(len(relay.requests), 26)
        self.assertLessEqual(relay.connections, 2)

    def test_a_slow_call_holds_up_no_other(self):
        released = asyncio.Event()

        async def slow():
            await released.wait()
            return "slow"

        async def release():
            released.set()

        code = """
            const slow = tools.slow();
            await new Promise((resolve) => setTimeout(resolve, 50));
            const quick = await tools.echo({ value: 1 });
            await tools.release();
            [quick, await slow]"""
        self.assertEqual(self.result(code, [slow, echo, release], language="javascript"), [1, "slow"])

    def test_a_call_is_cancelled_as_soon_as_the_script_gives_up_on_it(self):
        async def forever():
            try:
                await asyncio.Event().wait()
            finally:
                threading.Thread(target=self.talaria.cancel, args=[current_call().run_id]).start()

        code = "import asyncio\ntask = asyncio.create_task(tools.forever())\nawait asyncio.sleep(0)\n"
        code += "await tools.echo(value=1)\ntask.cancel()\nawait asyncio.sleep(20)"
        run = self.talaria.execute(code, [forever, echo])
        self.assertEqual(run.status, "interrupted")

    def test_a_thread_that_cannot_be_cancelled_still_counts_towards_the_limit(self):
        def work(seconds: float):
            time.sleep(seconds)
            return threading.get_ident()

        code = "import asyncio\ntry: await asyncio.wait_for(tools.work(seconds=0.3), 0.1)\nexcept TimeoutError: pass\n"
        code += "tools.work(seconds=0)"
        self.assertEqual(self.result(code, [work], max_concurrency=1), threading.get_ident())

    def test_a_call_is_cancelled_when_its_run_ends(self):
        cancelled = threading.Event()

        async def forever():
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        async def stop():
            await asyncio.to_thread(self.talaria.cancel, current_call().run_id)

        run = self.talaria.execute("await Promise.all([tools.forever(), tools.stop()])", [forever, stop], language="js")
        self.assertEqual(run.status, "interrupted")
        self.assertTrue(cancelled.wait(WAIT_SECONDS))
