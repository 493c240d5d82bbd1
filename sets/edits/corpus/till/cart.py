from till.errors import TillError


def normal_sku(sku):
    """Scanners and people write a product's code in any case, with spaces around it."""
    return sku.strip().upper()


class Cart:
    def __init__(self, prices):
        self.prices = {normal_sku(sku): cents for sku, cents in prices.items()}
        self.lines = {}

    def add(self, sku, quantity=1):
        sku = normal_sku(sku)
        if sku not in self.prices:
            raise TillError(f"there is no product {sku}")
        if quantity < 1:
            raise TillError("the quantity must be at least 1")
        self.lines[sku] = self.lines.get(sku, 0) + quantity

    def total(self):
        return sum(self.prices[sku] * quantity for sku, quantity in self.lines.items())
