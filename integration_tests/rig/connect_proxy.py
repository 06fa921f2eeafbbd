"""An HTTP CONNECT proxy to the host that it listens on. Usage: connect_proxy.py HOST:PORT."""

import asyncio
import sys

HOST, PORT = sys.argv[1].split(":")


async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Passes bytes on until the reader ends."""
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()


async def tunnel(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Serves one CONNECT request."""
    request = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()[0]
    sys.stdout.write(request + "\n")
    far_reader, far_writer = await asyncio.open_connection(HOST, request.split()[1].split(":")[1])
    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))


async def main() -> None:
    """Listens for ever."""
    server = await asyncio.start_server(tunnel, HOST, PORT)
    sys.stdout.write("listening\n")
    await server.serve_forever()


asyncio.run(main())
