"""Commands that belong to one kind of set. No other code outside a kind's package may import it."""
