"""Usage: client.py SOCKET|PORT PASSWORD KEY PROTOCOL. Uses redis-py as its manual does."""

import sys
from typing import Any

import redis

address, password, key, protocol = sys.argv[1:]
options: dict[str, Any] = {} if protocol == "default" else {"protocol": int(protocol)}
options |= {"port": int(address)} if address.isdigit() else {"unix_socket_path": address}
client = redis.Redis(host="127.0.0.1", password=password, client_name="test", **options)
bloom = client.bf()
assert client.ping() and bloom.create(key, 1e-6, 1000, expansion=4)
assert bloom.add(key, "a") and bloom.madd(key, "a", "b") == [0, 1]
assert bloom.insert(key, ["c"], noCreate=True) == [1]
assert bloom.exists(key, "a") and bloom.mexists(key, "c", "d") == [1, 0]
assert client.execute_command("BF.CARD", key) == 3
info = bloom.info(key)
assert (info[b"Capacity"] if isinstance(info, dict) else info.capacity) == 1000
with client.pipeline() as pipeline:
    pipeline.execute_command("BF.ADD", key, "e").expire(key, 900).rename(key, key + "2")
    assert pipeline.execute() == [1, True, True]
assert list(client.scan_iter()) == [key.encode() + b"2"] and client.ttl(key + "2") > 0
assert client.delete(key + "2") == 1 and not client.exists(key, key + "2")
print("done")
