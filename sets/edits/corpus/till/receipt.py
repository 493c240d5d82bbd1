from till import money

WIDTH = 24  # characters that the printer fits on a line


def row(label, cents):
    amount = money.show(cents)
    return label + " " * (WIDTH - len(label) - len(amount)) + amount


def receipt(cart):
    rows = [row(f"{quantity} x {sku}", cart.prices[sku] * quantity) for sku, quantity in cart.lines.items()]
    return "\n".join([*rows, "-" * WIDTH, row("Total", cart.total())])
