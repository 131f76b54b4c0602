"""Writes when each task started and ended, so that Ansible's own start-up is not charged to a contender."""

from __future__ import annotations

import json
import os
import time

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "task_times"

    def __init__(self):
        super().__init__()
        self.tasks = []

    def v2_playbook_on_task_start(self, task, is_conditional):
        self.tasks.append({"name": task.name, "start": time.time()})

    def v2_runner_on_ok(self, result):
        self.tasks[-1].update(end=time.time(), changed=result.is_changed())

    def v2_runner_on_skipped(self, result):
        self.tasks[-1].update(end=time.time(), changed=False)

    def v2_playbook_on_stats(self, stats):
        with open(os.environ["TASK_TIMES"], "w") as file:
            json.dump(self.tasks, file)
