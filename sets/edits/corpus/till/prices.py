from till import money


def read_prices(text):
    """A price list as a spreadsheet saves it: a header, then a code, a name and a price on each line."""
    prices = {}
    for line in text.splitlines()[1:]:
        sku, _, price = line.split(",")
        prices[sku] = money.parse(price)
    return prices
