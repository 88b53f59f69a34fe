"""Runs a task tracker for many organizations against the database of DATABASE_URL. It knows nothing of sharding.

  python3 workload.py setup     the first release's migrations, and some organizations
  python3 workload.py work      a day's work
  python3 workload.py upgrade   the second release's migrations, and another day's work

Prints what each operation answered. The clock and random values are fixed, so that two runs can be compared.
"""

import itertools
import os
import random
import secrets
import sys
import uuid
from datetime import datetime, timedelta

import django
from django.core import signing
from django.utils import timezone

PHASES = ["setup", "work", "upgrade"]


def fix_clock_and_chance(day):
    start, seconds = datetime(2024, 3, 1 + day, 9, tzinfo=timezone.utc), itertools.count()
    chance = random.Random(day)
    timezone.now = lambda: start + timedelta(seconds=next(seconds))
    signing.TimestampSigner.timestamp = lambda self: "0"
    secrets.choice = chance.choice

    def uuid4():
        return uuid.UUID(int=chance.getrandbits(128), version=4)

    uuid.uuid4 = uuid4


def main(phase):
    sys.dont_write_bytecode = True
    os.environ.update(DJANGO_SETTINGS_MODULE="settings", TRACKER_RELEASE="2" if phase == "upgrade" else "1")
    fix_clock_and_chance(PHASES.index(phase))
    django.setup()
    import operations

    getattr(operations, phase)()
    return 1 if operations.failures else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
