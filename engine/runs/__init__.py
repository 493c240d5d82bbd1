"""From a set to a finished run: manifest, plan, runner and resume."""
