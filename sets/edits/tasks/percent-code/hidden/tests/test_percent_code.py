import unittest

from till.discounts import discounted


class PercentCode(unittest.TestCase):
    def test_ten_percent_off(self):
        self.assertEqual(discounted(2000, "SPRING"), 1800)

    def test_half_a_cent_of_discount_is_rounded_up(self):
        self.assertEqual(discounted(1025, "SPRING"), 922)

    def test_fixed_codes_are_as_before(self):
        self.assertEqual([discounted(total, "FIVER") for total in (2000, 300)], [1500, 0])
