import unittest

from till.receipt import row


class LongLabels(unittest.TestCase):
    def test_a_long_label_is_cut(self):
        self.assertEqual(row("1 x MARMALADE-ORANGE-LARGE", 450), "1 x MARMALADE-ORANG 4.50")

    def test_a_larger_amount_takes_more_room(self):
        self.assertEqual(row("1 x MARMALADE-ORANGE", 123400), "1 x MARMALADE-OR 1234.00")

    def test_a_short_label_is_as_before(self):
        self.assertEqual(row("Total", 450), "Total               4.50")
