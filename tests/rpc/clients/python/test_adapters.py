import asyncio
import base64
import contextlib
import functools
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx
from support import PNG, SHOW_PNG, Case, Relay, needs

from talaria import AsyncTalaria, Talaria

GOOD = {"code": f"{SHOW_PNG}\ntools.price(item='tea') * 2"}
BAD = {"code": "tools.price(item='gold')"}
BASE64 = base64.b64encode(PNG).decode()
DATA_URL = f"data:image/png;base64,{BASE64}"
ASKED = [{"role": "user", "content": "Two teas?"}]


def price(item: str) -> float:
    """The price of an item, in euros."""
    return {"tea": 3.5}[item]


@contextlib.contextmanager
def scripted_model(*replies):
    """Gives the URL of a model on loopback, and the list of the requests that it gets."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(replies[len(requests) - 1]).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def anthropic_replies():
    uses = [{"type": "tool_use", "id": id, "name": "execute_code", "input": args} for id, args in CALLS]
    message = {"id": "m", "type": "message", "role": "assistant", "usage": {"input_tokens": 1, "output_tokens": 1}}
    return (
        {**message, "content": uses, "stop_reason": "tool_use"},
        {**message, "content": [{"type": "text", "text": "7"}], "stop_reason": "end_turn"},
    )


CALLS = [("good", GOOD), ("bad", BAD)]


class AdaptersTest(Case):
    def setUp(self):
        self.tool = self.talaria.code_tool([price])

    def slow_tool(self):
        """Also gives the items in the order of their answers. The first takes longer than the second."""
        asked = []

        @functools.wraps(price)
        def slow(item):
            time.sleep(0.1 if item == "tea" else 0)
            asked.append(item)
            return price(item)

        return self.talaria.code_tool([slow]), asked

    def assert_results(self, good, bad):
        self.assertEqual(json.loads(good)["result"], 7.0)
        self.assertNotIn(BASE64, good)
        self.assertIn("KeyError: 'gold'", json.loads(bad)["error"])

    def assert_anthropic(self, requests):
        self.assertEqual(requests[0]["tools"], [self.tool.anthropic()])
        good, bad = requests[1]["messages"][-1]["content"]

        self.assert_results(good["content"][0]["text"], bad["content"])
        self.assertEqual(good["content"][1]["source"], {"type": "base64", "media_type": "image/png", "data": BASE64})
        self.assertEqual((good["tool_use_id"], bool(good.get("is_error")), bad["is_error"]), ("good", False, True))

    def test_the_description_lists_the_callers_functions(self):
        self.assertEqual(self.tool.name, "execute_code")
        self.assertRegex(self.tool.description, r"price\(item.*The price of an item")

    def test_a_models_mistakes_are_results(self):
        for arguments, text in [
            ('{"code": ', "not valid JSON"),
            ('{"code": "1", "inputs": {"a": 1e999}}', "cannot hold NaN or infinity"),
            ("[]", "must be an object"),
            ({}, "code"),
            ({"code": "1", "workspace": "other"}, "no argument workspace"),
            ({"code": "tools.terminal(command='rm -rf old')"}, "needs approval, which nobody can give"),
        ]:
            result = self.tool.call(arguments)
            self.assertTrue(result.failed)
            self.assertIn(text, json.loads(result.content)["error"])

    def test_a_result_is_fitted_for_a_model(self):
        short = self.tool.call({"code": "print('é\\\\u00e9')", "session": None})
        self.assertIn('"output":"é\\\\u00e9\\n"', short.content)

        long = self.tool.call({"code": "list(range(100_000))"})
        view = httpx.get(
            f"{self.talaria.url}/v1/runs/{long.run.run_id}/model_view",
            headers={"authorization": f"Bearer {self.talaria.token}"},
            trust_env=False,
        )
        self.assertEqual((long.content, len(long.run.result)), (view.json()["content"], 100_000))
        self.assertLess(len(long.content), 200_000)

        stopped = self.tool.call({"code": "print('so far')\ntools.terminal(command='rm -rf old')"})
        self.assertEqual([json.loads(stopped.content)[key] for key in ("output", "error_code")], ["so far\n", "denied"])

        blind = self.talaria.code_tool(images=False).call({"code": SHOW_PNG})
        self.assertEqual(blind.images, [])
        self.assertIn("not attached", json.loads(blind.content)["images_note"])

    def test_two_tools_share_no_session(self):
        self.tool.call({"code": "secret = 1", "session": "main"})
        probe = {"code": "'secret' in globals()", "session": "main"}

        self.assertIs(self.tool.call(probe).run.result, True)
        self.assertIs(self.talaria.code_tool().call(probe).run.result, False)

    def test_a_models_scripts_share_the_programs_files(self):
        tool = self.talaria.code_tool(files={"a.txt": "a"}, language="python")
        tool.call({"code": "kept = 1\nwith open('a.txt', 'a') as file: file.write('b')", "session": "s"})
        run = tool.call({"code": "[kept, open('a.txt').read()]", "session": "s"}).run
        self.assertEqual(run.result, [1, "ab"])

        self.talaria.workspace(run.workspace).delete()
        self.assertEqual(tool.call({"code": "open('a.txt').read()"}).run.result, "a")

        self.assertIn("Write every script in python", tool.description)
        self.assertEqual(tool.input_schema["properties"]["language"]["enum"], ["python"])

    @needs("opentelemetry")
    def test_a_run_joins_the_current_trace_or_a_given_one(self):
        from opentelemetry import trace

        span = trace.NonRecordingSpan(trace.SpanContext(1, 2, False, trace.TraceFlags(1)))
        given = f"00-{3:032x}-{4:016x}-01"

        with Relay() as relay, Talaria(relay.url, self.talaria.token) as talaria:
            talaria.execute("1")
            with trace.use_span(span):
                talaria.execute("1")
                talaria.execute("1", traceparent=given)
        self.assertEqual(relay.traceparents, [f"00-{1:032x}-{2:016x}-01", given])

    @needs("openai")
    def test_openai_chat_completions(self):
        from openai import OpenAI

        functions = [(id, {"name": "execute_code", "arguments": json.dumps(args)}) for id, args in CALLS]
        calls = [{"id": id, "type": "function", "function": function} for id, function in functions]
        replies = [{"choices": [{"message": {"role": "assistant", **each}}]} for each in ({"tool_calls": calls}, {})]

        with scripted_model(*replies) as (url, requests), OpenAI(base_url=url, api_key="key") as client:
            messages = [*ASKED]
            while True:
                reply = client.chat.completions.create(model="m", messages=messages, tools=[self.tool.openai_chat()])
                if not (answers := self.tool.answer_openai_chat(reply)):
                    break
                messages += [reply.choices[0].message, *answers]

        self.assertEqual(requests[0]["tools"][0]["function"]["parameters"], self.tool.input_schema)
        good, bad, pictures = requests[1]["messages"][2:]
        self.assert_results(good["content"], bad["content"])
        self.assertEqual((good["role"], good["tool_call_id"]), ("tool", "good"))
        self.assertEqual(pictures, {"role": "user", "content": [{"type": "image_url", "image_url": {"url": DATA_URL}}]})

    @needs("openai")
    def test_openai_responses(self):
        from openai import OpenAI

        call = {"type": "function_call", "name": "execute_code"}
        output = [{**call, "call_id": id, "arguments": json.dumps(args)} for id, args in CALLS]

        with scripted_model({"output": output}, {"output": []}) as (url, requests):
            client, items = OpenAI(base_url=url, api_key="key"), [*ASKED]
            while True:
                reply = client.responses.create(model="m", input=items, tools=[self.tool.openai_responses()])
                if not (answers := self.tool.answer_openai_responses(reply)):
                    break
                items += [*reply.output, *answers]

        self.assertEqual([requests[0]["tools"][0][key] for key in ("name", "strict")], ["execute_code", False])
        good, bad = requests[1]["input"][3:]
        self.assert_results(good["output"][0]["text"], bad["output"])
        self.assertEqual((good["call_id"], good["output"][1]), ("good", {"type": "input_image", "image_url": DATA_URL}))

    @needs("anthropic")
    def test_anthropic_messages(self):
        from anthropic import Anthropic

        with scripted_model(*anthropic_replies()) as (url, requests), Anthropic(base_url=url, api_key="key") as client:
            messages = [*ASKED]
            while True:
                reply = client.messages.create(
                    model="m", max_tokens=9, messages=messages, tools=[self.tool.anthropic()]
                )
                if not (answers := self.tool.answer_anthropic(reply)):
                    break
                messages += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": answers}]
        self.assert_anthropic(requests)

    @needs("anthropic")
    def test_anthropic_tool_runner(self):
        from anthropic import Anthropic, AsyncAnthropic

        request = {"model": "m", "max_tokens": 9, "messages": ASKED}
        with scripted_model(*anthropic_replies()) as (url, requests), Anthropic(base_url=url, api_key="key") as client:
            client.beta.messages.tool_runner(tools=[self.tool.anthropic_runner()], **request).until_done()
        self.assert_anthropic(requests)

        async def main(url):
            async with AsyncTalaria(self.talaria.url, self.talaria.token) as talaria:
                tools = [(await talaria.code_tool([price])).anthropic_runner()]
                async with AsyncAnthropic(base_url=url, api_key="key") as client:
                    await client.beta.messages.tool_runner(tools=tools, **request).until_done()

        with scripted_model(*anthropic_replies()) as (url, requests):
            asyncio.run(main(url))
        self.assert_anthropic(requests)

    @needs("pydantic_ai")
    def test_pydantic_ai(self):
        from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
        from pydantic_ai.models.function import FunctionModel

        seen = []

        def model(messages, info):
            self.assertEqual(info.function_tools[0].description, self.tool.description)
            if len(messages) == 1:
                return ModelResponse([ToolCallPart("execute_code", args, id) for id, args in CALLS])
            seen.extend(part.content for part in messages[-1].parts)
            return ModelResponse([TextPart("7")])

        tool, asked = self.slow_tool()
        agent = Agent(FunctionModel(model), tools=[tool.pydantic_ai()])
        self.assertEqual(asyncio.run(agent.run("Two teas?")).output, "7")
        self.assertEqual(asked, ["tea", "gold"])
        (text, picture), bad = seen
        self.assert_results(text, bad)
        self.assertEqual((picture.media_type, picture.data), ("image/png", PNG))

    @needs("langchain")
    def test_langchain(self):
        from langchain.agents import create_agent
        from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
        from langchain_core.messages import AIMessage
        from langchain_core.utils.function_calling import convert_to_openai_tool

        offered = []
        tool, asked = self.slow_tool()

        class Model(GenericFakeChatModel):
            def bind_tools(self, tools, **_):
                offered.extend(map(convert_to_openai_tool, tools))
                return self

        def agent():
            calls = [{"id": id, "name": "execute_code", "args": args} for id, args in CALLS]
            return create_agent(Model(messages=iter([AIMessage("", tool_calls=calls), "7"])), [tool.langchain()])

        for state in (agent().invoke({"messages": ASKED}), asyncio.run(agent().ainvoke({"messages": ASKED}))):
            good, bad = state["messages"][2:4]
            self.assert_results(good.content[0]["text"], bad.content)
            self.assertEqual(good.content_blocks[1], {"type": "image", "base64": BASE64, "mime_type": "image/png"})
            self.assertEqual((good.status, bad.status), ("success", "error"))
            self.assertEqual(self.talaria.get(good.artifact).result, 7.0)
        self.assertEqual(asked, ["tea", "gold"] * 2)
        self.assertEqual(json.loads(tool.langchain().invoke({"code": "1"}))["result"], 1)
        self.assertEqual(offered[0]["function"]["parameters"]["required"], ["code"])
