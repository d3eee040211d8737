"""The Slurm runner, on a one-node cluster that these tests start on loopback."""

import getpass
import ipaddress
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
import toy
from waiting import ended, until

pytestmark = pytest.mark.slurm
PROGRAMS = ["mungekey", "munged", "slurmctld", "slurmd", "sbatch", "scancel", "sinfo", "squeue"]
CONF = """ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmctldLogFile={folder}/slurmctld.log
SlurmdLogFile={folder}/slurmd.log
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2 RealMemory=2000
PartitionName=main Nodes=localhost Default=YES State=UP
SchedulerParameters=batch_sched_delay=0
EnforcePartLimits=ALL
"""
ODD = 'it\'s a "JOB" $HOME 100%a'


def ask(*words):
    return subprocess.run(words, capture_output=True, text=True).stdout.split()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="module", autouse=True)
def cluster():
    # Not under pytest's folder: munge needs every folder above its socket to be open to all.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(prefix="sv-slurm-") as name:
        patch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
        assert all(map(shutil.which, PROGRAMS)), "these tests need the packages slurm-wlm and munge"
        # The daemons listen on whatever the host's name stands for.
        addresses = {each[4][0] for each in socket.getaddrinfo(socket.gethostname(), None)}
        assert all(ipaddress.ip_address(each).is_loopback for each in addresses), "the host's name is not loopback"
        folder = Path(name)
        folder.chmod(0o755)
        for part in ("state", "spool"):
            (folder / part).mkdir()
        ports = free_port(), free_port()
        (folder / "slurm.conf").write_text(CONF.format(folder=folder, ports=ports, user=getpass.getuser()))
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        subprocess.run(["mungekey", "-c", "-k", folder / "munge.key"], check=True)
        files = [f"--{role}-file={folder}/munge.{role}" for role in ("key", "pid", "log", "seed")]
        daemons = [subprocess.Popen(["munged", "--foreground", f"--socket={folder}/munge.socket", *files])]
        try:
            until((folder / "munge.socket").exists)
            daemons += [subprocess.Popen(["slurmctld", "-D"]), subprocess.Popen(["slurmd", "-D", "-N", "localhost"])]
            until(lambda: ask("sinfo", "-h", "-o", "%T") == ["idle"], pause=0.5)
            yield
            ask("scancel", "--partition=main")
            until(lambda: not ask("squeue", "-h"), pause=0.5)
        finally:
            for daemon in reversed(daemons):
                daemon.terminate()
                daemon.wait()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / ODD).mkdir()
    monkeypatch.chdir(tmp_path / ODD)


def test_a_long_array_runs_in_pieces_with_the_options_of_its_file(sv):
    Path("my.conf").write_text("--max-array-size=2\n--time=5\n--sbatch=--comment=a b\n--sbatch=--nice=3\n")
    show = 'echo JOB "$1" "$PWD" $SLURM_CPUS_PER_TASK; squeue -h -o "%l %k" | sort -u'
    words = ["JOB=4:6", "my %j logs/JOB.log", "bash", "-c", show]
    sv("run-slurm", "--config", "my.conf", "--num-threads", 2, "--mem", "100M", *words, "-", "a 'b'")
    logs = {path.name: path.read_text() for path in Path("my %j logs").iterdir()}
    assert logs == {f"{k}.log": f"{k} a 'b' {Path.cwd()} 2\n5:00 a b\n" for k in (4, 5, 6)}


def test_a_failed_job_is_named_with_the_end_of_its_log(sv):
    error = sv(
        "run-slurm",
        "JOB=1:2",
        "back\\slash/JOB.log",
        "bash",
        "-c",
        "echo last words; exit $((JOB == 2 ? 5 : 0))",
        status=1,
    ).err
    assert "1 of 2 jobs failed (2)" in error and "last words\n    # ended with status 5" in error


def test_a_refusal_gives_slurms_reason(sv, world):
    words = ["step", "--work", "exp", "--cmd", "slurm --partition nowhere", "map-adapt", world.ubm, world.enrol]
    assert "invalid partition" in sv(*words, status=1).err.lower()


@pytest.mark.parametrize(("number", "whole_group"), [(signal.SIGINT, True), (signal.SIGTERM, False)])
def test_an_interrupted_step_cancels_its_jobs(number, whole_group):
    toy.write_list(Path("data/wav.scp"), [(name, f"echo $$ >{name}.pid; sleep 300 |") for name in "abc"])
    words = ["step", "--work", "exp", "--nj", "3", "--cmd", "slurm", "extract-plp", "--allow-commands", "data"]
    step = subprocess.Popen([*toy.SV, *words], start_new_session=True)
    job = int(until(lambda: Path("a.pid").exists() and Path("a.pid").read_text(), pause=0.2))
    (os.killpg if whole_group else os.kill)(step.pid, number)
    assert step.wait(30) == 128 + number
    until(lambda: ended(job) and not ask("squeue", "-h"), 60, pause=0.5)


def test_the_demo_recovers_from_a_cancelled_job_and_gives_the_local_scores():
    words = ["run", "demo", "--stop-stage", "2", "--nj", "2", "--cmd", "slurm --max-jobs-run 1", "on slurm"]
    run = subprocess.Popen([*toy.SV, *words], stderr=subprocess.PIPE, text=True)
    (array, *_) = until(lambda: ask("squeue", "-h", "-o", "%F"), 300, pause=0.1)
    ask("scancel", f"{array}_2")
    error = run.communicate()[1]
    assert run.returncode == 1 and "1 of 2 jobs failed (2)" in error and "cancelled" in error
    (jobs,) = Path("on slurm/steps").glob("extract-plp-*/jobs")
    toy.process(*words[:7], "slurm", "on slurm")
    assert len(list(jobs.glob("*.log"))) == 3

    toy.process(*words[:4], "local")
    files = sorted(Path("local/scores").iterdir())
    assert len(files) >= 5
    for local in files:
        assert toy.disagreement(toy.read_scores(Path("on slurm/scores", local.name)), toy.read_scores(local)) < 1e-3
