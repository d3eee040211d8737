import toy

FEW = ["components=4", "nap_rank=2", "background_speakers=3", "frames=100", "ubm_gender=all", "impostor_gender=all"]


def test_the_three_experiments_share_their_steps_and_resume(voices, tmp_path):
    work = tmp_path / "it's a $WORK"
    systems = ["--systems", "katz-gmm,katz-nap", "--little-systems", "katz-frame-svm", "--closed-systems", "katz-vote"]
    words = [
        "run",
        "katz",
        *systems,
        "--seconds",
        2,
        "--stop-stage",
        3,
        *(f"--set={each}" for each in FEW),
        voices,
        work,
    ]
    toy.process(*words)
    summary = (work / "summary.txt").read_text()
    rows = {line.split()[0]: line for line in reversed(summary.splitlines()) if line}
    assert rows["katz-nap"].endswith("4.79 on NIST SRE 2006") and "katz-gmm - katz-nap" in summary
    assert float(rows["katz-frame-svm"].split()[1]) < 45 and "2 s of enrolment" in summary
    assert float(rows["katz-vote"].split()[1]) > 100 / 8
    assert (work / "identification/confusion.png").stat().st_size
    assert len(list((work / "steps").glob("train-ubm-*"))) == 1
    assert "done in" not in toy.process(*words).stderr
    assert (work / "summary.txt").read_text() == summary
