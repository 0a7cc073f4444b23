"""A worker. Each line of input is a verb and keys, and gets one line of output, all in JSON."""

import ctypes
import json
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from servers.common import Filter, Key  # noqa: E402


def add(filter, keys, waits):
    data = [key.encode() for key in keys]
    array = (Key * len(data))(*((one, len(one)) for one in data))
    error = filter.library.shmbloom_add_many(filter.handle, array, ctypes.c_size_t(len(data)), None)
    return error or (waits and filter.library.shmbloom_wait(filter.handle, ctypes.c_uint64(5000)))


def main():
    filter = Filter(sys.argv[1])
    for line in sys.stdin:
        verb, keys = json.loads(line)
        if verb == "check":
            result = [("absent", "maybe", "unknown")[each] for each in filter.check_many(keys)]
        else:
            result = int(add(filter, keys, verb == "add and wait"))
        print(json.dumps(result), flush=True)


main()
