import unittest

from till.cart import Cart
from till.errors import TillError
from till.stock import Stock


class VanishingStock(unittest.TestCase):
    def setUp(self):
        self.cart = Cart({"TEA": 250, "JAM": 400})
        self.cart.add("TEA", 2)
        self.cart.add("JAM", 2)

    def test_a_refused_order_takes_nothing(self):
        stock = Stock({"TEA": 5, "JAM": 1})
        self.assertRaises(TillError, stock.reserve, self.cart)
        self.assertEqual((stock.available("TEA"), stock.available("JAM")), (5, 1))

    def test_an_accepted_order_takes_its_share(self):
        stock = Stock({"TEA": 5, "JAM": 2})
        stock.reserve(self.cart)
        self.assertEqual((stock.available("TEA"), stock.available("JAM")), (3, 0))
