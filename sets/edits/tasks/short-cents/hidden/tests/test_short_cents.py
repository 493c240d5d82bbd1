import unittest

from till import money
from till.errors import TillError


class ShortCents(unittest.TestCase):
    def test_one_digit_is_tenths(self):
        self.assertEqual(money.parse("3.5"), 350)

    def test_other_amounts_are_as_before(self):
        self.assertEqual([money.parse(text) for text in ("3.05", "3", "3.50")], [305, 300, 350])

    def test_three_digits_are_refused(self):
        self.assertRaises(TillError, money.parse, "3.505")
