import unittest

from till import money


class RefundAmounts(unittest.TestCase):
    def test_a_refund(self):
        self.assertEqual(money.show(-150), "-1.50")

    def test_a_refund_under_one(self):
        self.assertEqual(money.show(-5), "-0.05")

    def test_zero_has_no_sign(self):
        self.assertEqual(money.show(0), "0.00")
