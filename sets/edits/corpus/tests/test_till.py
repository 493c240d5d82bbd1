import unittest

from till import money
from till.cart import Cart
from till.receipt import receipt


class Till(unittest.TestCase):
    def test_amounts_are_read_and_shown(self):
        self.assertEqual(money.show(money.parse("12.50")), "12.50")

    def test_a_receipt_ends_with_the_total(self):
        cart = Cart({"tea": 250})
        cart.add(" Tea", 2)
        self.assertEqual(receipt(cart).splitlines()[-1].split(), ["Total", "5.00"])
