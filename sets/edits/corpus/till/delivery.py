from datetime import timedelta

SATURDAY = 5


def arrival(ordered, working_days, holidays=()):
    """The day on which an order arrives. Nothing moves on weekends or holidays."""
    day = ordered + timedelta(days=working_days)
    while day.weekday() >= SATURDAY or day in holidays:
        day += timedelta(days=1)
    return day
