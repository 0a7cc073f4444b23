"""Giving the same bytes to the tool in each of the ways that it takes them."""

import gzip

WAYS = ["keys.txt", "keys.csv", "pipe", "command", "gzip"]


class Source:
    """Rebuilds a filter from some bytes, and says what it then holds."""

    def __init__(self, tool, name, folder, way):
        self.tool, self.name, self.way = tool, name, way
        self.path = folder / way

    def run(self, verb, data, *options, status=0):
        data = data.encode() if isinstance(data, str) else data
        self.path.write_bytes(gzip.compress(data) if self.way == "gzip" else data)
        source = {"pipe": ["--from", "-"], "command": ["--", "cat", self.path]}
        source = source.get(self.way, ["--from", self.path])
        return self.tool(verb, self.name, *options, *source, input=data, status=status)

    def load(self, data, *options):
        """Returns how many keys were read."""
        self.run("rebuild", data, "-p", "1e-9", "--max-shrink", 100, "--carry", 0, *options)
        self.run("verify", data, *options)
        return self.tool.info(self.name)["last_rebuild"]["keys"]

    def refusal(self, data, *options):
        message = self.run("rebuild", data, *options, status=2).err
        assert "was not created" in message
        return message

    def found(self, *keys):
        listed = "".join(f"{key}\0" for key in keys)
        options = ["-0", "--format", "lines", "--only", "maybe"]
        result = self.tool("check", self.name, *options, input=listed, status=None)
        return result.out.split("\0")[:-1]
