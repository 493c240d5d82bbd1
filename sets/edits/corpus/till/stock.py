from till.cart import normal_sku
from till.errors import TillError


class Stock:
    def __init__(self, counts):
        self.counts = {normal_sku(sku): count for sku, count in counts.items()}

    def available(self, sku):
        return self.counts.get(normal_sku(sku), 0)

    def reserve(self, cart):
        for sku, quantity in cart.lines.items():
            if self.available(sku) < quantity:
                raise TillError(f"only {self.available(sku)} of {sku} left")
            self.counts[sku] -= quantity
