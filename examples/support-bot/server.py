"""Serves the bot at http://127.0.0.1:8765/chat.

`python server.py` serves in the foreground. `start` and `stop` are for a suite's hooks.
"""

import json
import subprocess
import sys
import threading
from collections import defaultdict
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from app import chat

ADDRESS = ("127.0.0.1", 8765)
sessions = defaultdict(list)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        history = sessions[request["session_id"]]
        history.append({"role": "user", "content": request["message"]})
        reply = chat(history)
        history.append({"role": "assistant", "content": reply["answer"]})
        self.reply(reply)

    def do_DELETE(self):
        self.reply({})
        threading.Thread(target=self.server.shutdown).start()

    def reply(self, value):
        body = json.dumps(value).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


if sys.argv[1:] == ["start"]:
    # The server prints a line once it is listening.
    sys.exit(0 if subprocess.Popen([sys.executable, __file__], stdout=subprocess.PIPE).stdout.readline() else 1)
elif sys.argv[1:] == ["stop"]:
    connection = HTTPConnection(*ADDRESS)
    connection.request("DELETE", "/")
    connection.getresponse()
else:
    server = ThreadingHTTPServer(ADDRESS, Handler)
    print("Listening on http://{}:{}/chat".format(*ADDRESS), flush=True)
    server.serve_forever()
