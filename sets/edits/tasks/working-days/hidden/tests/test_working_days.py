import unittest
from datetime import date

from till.delivery import arrival


class WorkingDays(unittest.TestCase):
    def test_a_weekend_on_the_way(self):
        self.assertEqual(arrival(date(2024, 5, 2), 3), date(2024, 5, 7))

    def test_a_holiday_on_the_way(self):
        self.assertEqual(arrival(date(2024, 5, 6), 2, [date(2024, 5, 7)]), date(2024, 5, 9))

    def test_two_weekends(self):
        self.assertEqual(arrival(date(2024, 5, 2), 10), date(2024, 5, 16))

    def test_within_a_week(self):
        self.assertEqual(arrival(date(2024, 5, 6), 2), date(2024, 5, 8))
