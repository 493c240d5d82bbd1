"""The symbol index of a snapshot: what each file defines, and a ranked search over it."""
