import unittest

from till import money
from till.errors import TillError


class SplitBill(unittest.TestCase):
    def test_the_odd_cents_go_to_the_first(self):
        self.assertEqual(money.split(1001, 3), [334, 334, 333])

    def test_more_people_than_cents(self):
        self.assertEqual(money.split(1, 3), [1, 0, 0])

    def test_nobody_is_bad_input(self):
        self.assertRaises(TillError, money.split, 100, 0)
