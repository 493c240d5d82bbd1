import unittest

from till.errors import TillError
from till.stock import Stock


class Restock(unittest.TestCase):
    def setUp(self):
        self.stock = Stock({"TEA": 5})

    def test_it_adds_to_what_is_there(self):
        self.stock.restock("TEA", 2)
        self.assertEqual(self.stock.available("TEA"), 7)

    def test_a_new_product_can_be_found_again(self):
        self.stock.restock("jam ", 3)
        self.assertEqual(self.stock.available("jam "), 3)

    def test_none_is_bad_input(self):
        self.assertRaises(TillError, self.stock.restock, "TEA", 0)
