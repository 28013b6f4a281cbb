"""Bars that nobody has to pass along, and workers that stop when nobody waits for them."""

import pickle
import sys
import threading

import pytest
from joblib import Parallel, delayed

from bayesdict.bars import showing
from bayesdict.core.progress import check_interrupt, stage, stoppable


def test_a_stage_is_drawn_only_where_it_is_shown(capsys):
    with showing(False), stage("quiet", 2) as bar:
        bar.advance(2)
    assert capsys.readouterr() == ("", "")
    with showing(True), showing(False), stage("loud", 3) as bar:
        assert list(map(bar.counting(abs), [-1, -2, 3])) == [1, 2, 3]
    with stage("afterwards", 2):
        pass
    last = capsys.readouterr().err.split("\r")[-1]
    assert last.startswith("loud: 100%")
    assert "3/3" in last


def test_inner_stages_are_named_on_the_outer_bar_while_one_long_call_lasts(monkeypatch):
    class Terminal:
        def __init__(self):
            self.text, self.has_seen = "", threading.Event()

        def write(self, text):
            self.text += text
            if "svm: folds 1/4" in text:
                self.has_seen.set()

        def isatty(self):
            return True

        def flush(self):
            pass

    def work():
        with stage("folds", 4) as folds:
            folds.advance()
            return terminal.has_seen.wait(60)

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with showing(True), stage("evaluating", 2) as outer:
        with stage("svm"), stoppable(work) as task:
            assert Parallel(2, prefer="threads")([delayed(task)()]) == [True]
        assert outer.detail() == ""
    assert terminal.text.count("\n") == 1


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
def test_workers_and_their_own_workers_have_stopped_when_the_block_ends(failure):
    all_busy, stopped = threading.Barrier(3, timeout=60), []

    def endless():
        try:
            all_busy.wait()
            while True:
                check_interrupt()
        except KeyboardInterrupt:
            stopped.append(True)

    def start(task):
        threading.Thread(target=task, daemon=True).start()

    def foreman():
        with stoppable(endless) as task:
            start(task)
            endless()

    def lead():
        with stoppable(foreman) as tasks[0]:
            start(tasks[0])
            all_busy.wait()
            raise failure

    tasks = [None]
    with pytest.raises(failure):
        lead()
    assert stopped == [True, True]
    with pytest.raises(KeyboardInterrupt):
        tasks[0]()
    check_interrupt()


def test_work_can_go_to_another_process():
    with stoppable(abs) as task:
        assert pickle.loads(pickle.dumps(task))(-3) == 3
