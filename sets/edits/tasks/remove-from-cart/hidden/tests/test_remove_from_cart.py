import unittest

from till.cart import Cart
from till.errors import TillError


class RemoveFromCart(unittest.TestCase):
    def setUp(self):
        self.cart = Cart({"TEA": 250})
        self.cart.add("TEA", 2)

    def test_a_code_may_be_written_as_for_add(self):
        self.cart.remove(" tea")
        self.assertEqual(self.cart.lines, {"TEA": 1})

    def test_an_empty_line_leaves(self):
        self.cart.remove("TEA", 2)
        self.assertEqual(self.cart.lines, {})

    def test_too_many_changes_nothing(self):
        self.assertRaises(TillError, self.cart.remove, "TEA", 3)
        self.assertEqual(self.cart.lines, {"TEA": 2})
