"""A procedure over many hosts, beside other tools, and over many local items."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import Bench, free_port, peer, show, wait_for

HOSTS = [f"web{n}" for n in range(50)]
COMMANDS = 5
PARALLEL = 16
HEADER = "schema: 1\npublisher: bench\nslug: hosts\nversion: 1.0.0\ntitle: Hosts\nsteps:\n"


@contextmanager
def sshd(bench: Bench) -> Iterator[str]:
    """One server on loopback that stands for every host. Gives the clients' configuration file."""
    here, port = bench.folder, free_port()
    for key in ("server", "client"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", here / key], check=True)
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    server = f"""ListenAddress 127.0.0.1:{port}
        HostKey {here}/server
        AuthorizedKeysFile {here}/client.pub
        PidFile none
        StrictModes no
        UsePAM yes
        MaxStartups 100
        SetEnv HOME={here}
    """
    known = bench.write("known_hosts", f"[127.0.0.1]:{port} {(here / 'server.pub').read_text()}")
    client = f"""HostName 127.0.0.1
        Port {port}
        User {getpass.getuser()}
        IdentityFile {here}/client
        IdentitiesOnly yes
        UserKnownHostsFile {known}
        KexAlgorithms curve25519-sha256
    """
    command = ["/usr/sbin/sshd", "-De", "-f", bench.write("sshd_config", server)]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: socket.create_connection(("127.0.0.1", port))).close()
            yield bench.write("ssh_config", "Host *\n" + client)
        finally:
            process.terminate()


def rollout(bench: Bench, items: list[str], steps: list[str]) -> list[str]:
    block = "".join(f"      - {{id: s{n}, {step}}}\n" for n, step in enumerate(steps))
    roll = f"  - id: roll\n    for_each: {items}\n    waves: [100%]\n    max_parallel: {PARALLEL}\n"
    text = f"{HEADER}{roll}    steps:\n{block}  - {{id: done, end: success}}\n"
    return [bench.binary, "run", bench.write(f"{len(items)}.yaml", text), "--allow", "cli:*,ssh:*"]


def others(bench: Bench, config: str, sockets: str) -> dict[str, list[str]]:
    """Each opens its own connections in every round, as a first run of the day does."""
    share = f"-o ControlMaster=auto -o ControlPersist=60 -o ControlPath={sockets}/%n"
    one = f"for n in $(seq {COMMANDS}); do ssh {share} $0 /bin/true || exit 255; done"
    bare = f"printf '%s\\n' {' '.join(HOSTS)} | xargs -P {PARALLEL} -n 1 sh -c '{one}'\n"
    close = f"for each in {sockets}/*; do ssh -S $each -O exit host; done\n"

    tasks = "    - command: /bin/true\n" * COMMANDS
    play = bench.write("play.yaml", f"- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}")
    ansible = (
        f"HOME={bench.folder} LC_ALL=C.UTF-8 ANSIBLE_PIPELINING=1 ANSIBLE_SSH_ARGS='{share}' "
        f"ansible-playbook -i {','.join(HOSTS)} -f {PARALLEL} {play} "
        "-e ansible_python_interpreter=/usr/bin/python3\n"
    )
    operations = "from pyinfra.operations import server\n"
    operations += "server.shell(commands=['/bin/true'])\n" * COMMANDS
    pyinfra = [peer("pyinfra"), "-y", "--parallel", str(PARALLEL)]
    inventory = bench.write("inventory.py", f"web = {HOSTS}\n")
    pyinfra += ["--data", f"ssh_config_file={config}", inventory]
    return {
        "bare ssh": ["sh", "-e", bench.write("bare.sh", bare + close)],
        "Ansible": ["sh", "-e", bench.write("ansible.sh", ansible + close)],
        "pyinfra": [*pyinfra, bench.write("deploy.py", operations)],
    }


def hosts(bench: Bench) -> None:
    with sshd(bench) as config, tempfile.TemporaryDirectory(dir="/tmp") as sockets:
        ssh = bench.write("bin/ssh", f'#!/bin/sh\nexec {shutil.which("ssh")} -F {config} "$@"\n')
        Path(ssh).chmod(0o755)
        step = (
            "host: '${{ item }}', risk: reversible, capabilities: ['ssh:web*', cli:/bin/true], "
            "run: [/bin/true]"
        )
        commands = {"runbooks": rollout(bench, HOSTS, [step] * COMMANDS)}
        commands |= others(bench, config, sockets)
        path = ["env", f"PATH={Path(ssh).parent}:/usr/bin:/bin"]
        medians = bench.medians([path + command for command in commands.values()], rounds=3)
    took = dict(zip(commands, medians, strict=True))
    what = f"{COMMANDS} commands on {len(HOSTS)} hosts"
    bench.compare(f"{what}, s (less is better)", took)
    figure = f"{took['runbooks']:.1f} s, {took['runbooks'] / took['bare ssh']:.2f} times bare ssh"
    show(what, figure, "bar: 1.5 times, and ahead of the others")
    show("", ", ".join(f"{name} {took[name]:.1f}" for name in list(took)[1:]))


def items(bench: Bench) -> None:
    step = "risk: reversible, capabilities: [cli:true], run: ['true']"
    few, many = (rollout(bench, [f"i{n}" for n in range(count)], [step]) for count in (100, 1000))
    short, long = bench.medians([few, many], rounds=3)
    figure = f"{long:.1f} s, {long / short:.1f} times that of 100"
    show("1,000 local items, each a child run", figure, "bar: 11 times")
    show("The same, peak memory", f"{bench.peak_mib(many):.1f} MiB", "bar: 100 MiB")
