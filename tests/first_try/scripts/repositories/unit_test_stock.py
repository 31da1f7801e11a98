# Write and run a few unit tests for the Stock class.
import io
import sys
import unittest
from unittest.mock import patch

sys.path.insert(0, "project")
from inventory.stock import Stock


class StockTests(unittest.TestCase):
    def setUp(self):
        self.stock = Stock({"Widget": 10})

    def test_remove_too_many(self):
        with self.assertRaises(KeyError):
            self.stock.remove("Widget", 11)

    def test_value_has_discount(self):
        self.assertAlmostEqual(self.stock.value({"Widget": 2}), 19)

    @patch("inventory.stock.calc_total", return_value=1)
    def test_value_uses_pricing(self, total):
        self.stock.value({"Widget": 2})
        total.assert_called_once_with(2, 10)


suite = unittest.defaultTestLoader.loadTestsFromTestCase(StockTests)
result = unittest.TextTestRunner(stream=io.StringIO()).run(suite)
print(f"{result.testsRun} run, {len(result.failures)} failed, {len(result.errors)} errors")
