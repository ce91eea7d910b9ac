"""The shop's replicas run jobs, its backup fails with an explanation, and it stops when told."""

import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing

SEEN = """SELECT (SELECT count(DISTINCT replica) FROM horae_replicas) = 3
    AND EXISTS (SELECT * FROM horae_history WHERE outcome = 'ok')
    AND EXISTS (SELECT * FROM horae_history WHERE kind = 'backup' AND explanation LIKE 'No space%')
"""

with tempfile.TemporaryDirectory() as folder:
    with subprocess.Popen([sys.argv[1], f"{folder}/jobs.db"], stdout=subprocess.PIPE) as shop:
        try:
            assert shop.stdout and b"open" in shop.stdout.readline()
            with closing(sqlite3.connect(f"{folder}/jobs.db", timeout=60)) as db:
                while not db.execute(SEEN).fetchall()[0][0]:
                    assert shop.poll() is None, "the shop ended by itself"
                    time.sleep(0.05)
        finally:
            shop.terminate()
    assert shop.returncode == 0, shop.returncode
