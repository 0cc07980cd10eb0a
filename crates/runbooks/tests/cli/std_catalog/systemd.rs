//! `systemd-failed-unit-triage`, against a user manager in namespaces of its own.

use crate::support::Fixture;

/// It has no cgroups but these files, so it can touch none of the machine's.
const WITHIN: &str = r#"
mount -t tmpfs none /run && mount -t tmpfs none /sys/fs/cgroup
mkdir -p /run/systemd/system /run/user/0
for unit in fine $FAILING; do install -D /dev/null /sys/fs/cgroup/systemd/app.slice/$unit.service/cgroup.procs; done
install -D /dev/null /sys/fs/cgroup/systemd/init.scope/cgroup.procs
export XDG_RUNTIME_DIR=/run/user/0
SYSTEMD_UNIT_PATH=$PWD/units /lib/systemd/systemd --user &
until systemctl --user start fine 2>/dev/null; do kill -0 $! || exit; sleep 0.1; done
for unit in $FAILING; do
  systemctl --user start $unit
  until systemctl --user is-failed --quiet $unit; do sleep 0.1; done
done
for unit in fine idle absent $FAILING; do
  "$@" run std/systemd-failed-unit-triage@1.0.0 --allow cli:systemctl,cli:journalctl --param manager=user \
    --param unit=$unit.service --json > $unit.json
done"#;

#[test]
#[ignore = "needs systemd"]
fn it_names_why_a_unit_failed() {
    let f = Fixture::new();
    let units = [
        ("fine", "ExecStart=/bin/sleep 600", "healthy"),
        ("idle", "ExecStart=/bin/true", "not_running"),
        ("exits", "ExecStart=/bin/false\nRestart=always\nRestartSec=0", "crashed"),
        ("missing", "ExecStart=/no/such/program", "not_started"),
        ("hangs", "Type=notify\nExecStart=/bin/sleep 600\nTimeoutStartSec=100ms", "timed_out"),
        ("shot", "ExecStart=/bin/sh -c 'kill -9 $$$$'", "killed"),
    ];
    for (name, lines, _) in units {
        f.write(
            &format!("units/{name}.service"),
            format!("[Unit]\nDefaultDependencies=no\n[Service]\nKillMode=process\n{lines}\n"),
        );
    }
    f.write("units/default.target", "[Unit]\n");
    f.write("within.sh", WITHIN);
    let namespaces =
        r#"exec unshare --map-root-user --mount --pid --mount-proc --kill-child sh within.sh "$@""#;
    let said = f.command("").env("FAILING", "exits missing hangs shot").within(namespaces).output();
    for (name, _, step) in units.into_iter().chain([("absent", "", "not_loaded")]) {
        assert_eq!(f.read_json(&format!("{name}.json"))["step"], step, "{name}: {said}");
    }
}
