"""Checks where the tap agrees to listen: sockets.py FOLDER."""

import os
import sys
import unittest

from kvreel_tap.listen import listen

path, check = os.path.join(sys.argv[1], "tap.sock"), unittest.TestCase()
os.umask(0)
first, _ = listen(path, 0)
check.assertEqual(os.stat(path).st_mode & 0o777, 0o600)
check.assertRaisesRegex(OSError, "already in use", listen, path, 0)  # a live engine keeps its socket
first.close()
listen(path, 0)[0].close()  # a dead one's is replaced

with open(path + ".1", "w") as file:
    file.write("no socket")
check.assertRaisesRegex(OSError, "already in use", listen, path, 1)
check.assertEqual(os.path.getsize(path + ".1"), 9)

for address in ("0.0.0.0:5570", ":5570", "[::]:5570"):
    check.assertRaisesRegex(ValueError, "not on loopback", listen, address, 0)
