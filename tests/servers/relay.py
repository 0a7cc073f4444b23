"""A TCP relay on loopback, which stands for the network and for a name that can be moved."""

import contextlib
import socket
import threading


class Relay:
    """New connections go to the port `target`. With `records`, `heard` has all that has passed."""

    def __init__(self, target, records=False):
        self.target = target
        self.heard = bytearray() if records else None
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        self.links = []
        self.silent = set()

    def __enter__(self):
        self.acceptor = threading.Thread(target=self._accept, daemon=True)
        self.acceptor.start()
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.acceptor.join()
        self.listener.close()
        for link in self.links:
            self._end(link)
            for end in link:
                end.close()

    def cut(self, chosen=slice(None)):
        """Pass nothing more on the connections so far, or on a slice of them, and close none."""
        self.silent.update(self.links[chosen])

    def _accept(self):
        with contextlib.suppress(OSError):
            while client := self.listener.accept()[0]:
                try:
                    link = (client, socket.create_connection(("127.0.0.1", self.target)))
                except OSError:
                    client.close()
                    continue
                self.links.append(link)
                for source, sink in (link, link[::-1]):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(
                        target=self._pass, args=(link, source, sink), daemon=True).start()

    def _pass(self, link, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(65536)) and link not in self.silent:
                if self.heard is not None:
                    self.heard += data
                sink.sendall(data)
        if link not in self.silent:
            self._end(link)

    @staticmethod
    def _end(link):
        for end in link:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
