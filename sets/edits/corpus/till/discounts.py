from till.errors import TillError

# Each code's kind and value.
CODES = {"FIVER": ("fixed", 500), "WELCOME": ("fixed", 1000)}


def discounted(total, code):
    if code not in CODES:
        raise TillError(f"there is no code {code}")
    _, value = CODES[code]
    return max(0, total - value)
