"""Asking a project's own checker where its functions are called."""
