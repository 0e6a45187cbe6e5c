"""A process that answers calls, and whose hang or crash costs only the call in hand."""

import multiprocessing


class Lost(Exception):
    pass


def serve(function, connection):
    while True:
        connection.send(function(*connection.recv()))


class Worker:
    def __init__(self, function, patience):
        self.function, self.patience = function, patience
        self.process = None

    def __call__(self, *arguments):
        if self.process is None:
            context = multiprocessing.get_context("spawn")
            self.connection, theirs = context.Pipe()
            self.process = context.Process(target=serve, args=(self.function, theirs), daemon=True)
            self.process.start()
            theirs.close()
        try:
            self.connection.send(arguments)
            if self.connection.poll(self.patience):
                return self.connection.recv()
        except (EOFError, ConnectionError):
            self.process.join(self.patience)
            raise Lost(f"the worker crashed with status {self.close()}") from None
        self.close()
        raise Lost(f"the worker hung for {self.patience} s")

    def close(self):
        process, self.process = self.process, None
        if process is None:
            return None
        process.kill()
        process.join()
        return process.exitcode
