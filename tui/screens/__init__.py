"""The screens of the lab, and the dialogs over them."""
