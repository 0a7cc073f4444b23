"""Sections of serve's configuration, at a rate so low that no test meets a false positive."""


def section(name, *lines):
    return "\n".join([f"[{name}]", "error-rate = 1e-6", *lines, ""])


def guard(name, *lines, source="cat table"):
    return section(name, f"source = {source}", *lines)


def seen(name, *lines):
    return section(name, "capacity = 1000", *lines)
