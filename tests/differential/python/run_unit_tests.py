import doctest
import io
import unittest
from unittest import mock

import shop.prices


class Local(unittest.IsolatedAsyncioTestCase):
    async def test_tool(self):
        self.assertIn("Guide", (await _call_tool_async("read_file", {"path": "docs/guide.md"}))["content"])

    def test_mocked_open(self):
        with mock.patch("builtins.open", mock.mock_open(read_data="fake")):
            self.assertEqual(open("anything").read(), "fake")


runner = unittest.TextTestRunner(stream=io.StringIO())
result = runner.run(unittest.defaultTestLoader.discover("checks"))
print(result.testsRun, [test.id() for test, _ in result.failures], result.errors)
print(tuple(doctest.testmod(shop.prices)))
result = unittest.main(testRunner=runner, exit=False).result
print(result.testsRun, result.failures, result.errors)
