import unittest

from till.errors import TillError
from till.prices import read_prices


class PriceList(unittest.TestCase):
    def test_a_comma_in_a_name(self):
        self.assertEqual(read_prices('sku,name,price\nJAM,"Jam, apricot",4.00'), {"JAM": 400})

    def test_an_empty_line(self):
        self.assertEqual(read_prices("sku,name,price\n\nTEA,Tea,2.50\n"), {"TEA": 250})

    def test_a_missing_column_is_bad_input(self):
        self.assertRaises(TillError, read_prices, "sku,name,price\nTEA,2.50")
