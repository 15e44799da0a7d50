"""Every interval, bootstrap and rule of agreement."""
