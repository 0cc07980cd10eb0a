//! `host`, against an sshd of the test's own on loopback.

use rustix::process::Pid;
use rustix::process::Signal;
use rustix::process::kill_process;
use std::fs;

use crate::support::{Fixture, Invocation, Owned, RUN, wait_for};

const AWKWARD: &str =
    "two  words 'single' \"double\" \\ $(touch ran) `touch ran` $HOME * é!x {a,b} \\\\;\nmore";

/// `box` reaches the server, and `down` a host whose connection closes at once.
struct Site {
    f: Fixture,
    _sshd: Owned,
}

impl Site {
    fn new() -> Self {
        Self::with_shell("bash")
    }

    /// The server hands each command to `shell` as it would to a login shell, with a home of the test's.
    fn with_shell(shell: &str) -> Self {
        let f = Fixture::new();
        let hosts = ["web1", "web2", "web3", "db1"].map(String::from);
        let sshd = f.sshd(&format!("HOME={} exec {shell}", f.path("").display()), &hosts);
        f.policy("allow: [ssh:box, ssh:down, secret:token]\nsecrets: {token: {env: TOKEN}}");
        Self { f, _sshd: sshd }
    }

    /// In `steps`, `HERE/` is the fixture's folder.
    fn run(&self, params: &str, steps: &str) -> Invocation<'_> {
        let steps = steps.replace("HERE/", self.f.path("").to_str().unwrap());
        self.f.runbook_with(params, &format!("{steps}\n- {{id: done, end: success}}"));
        self.f.command(RUN).with_stand_ins()
    }
}

#[test]
#[ignore = "needs sshd"]
fn values_arrive_intact_under_any_login_shell() {
    for shell in ["sh", "bash", "zsh", "fish", "tcsh"] {
        values_arrive_intact(&Site::with_shell(shell));
    }
}

fn values_arrive_intact(site: &Site) {
    let steps = r#"
- {id: argument, host: box, risk: reversible, capabilities: [ssh:box, cli:mkdir], cwd: HERE/,
   run: [mkdir, --, '${{ params.text }}']}
- id: script
  host: box
  risk: reversible
  capabilities: [ssh:box, cli:cat, secret:token]
  cwd: HERE/${{ params.text }}
  env: {TEXT: '${{ params.text }}', e: '', T: '${{ secrets.token }}'}
  stdin: ${{ params.text }}
  shell: |
    printf %s "$TEXT$e" > variable; printf %s "$T" > secret
    cat > input
    echo "over ${SSH_CONNECTION%% *} with $T""#;
    let run = site.run("params: {text: {type: string}}", steps).param("text", AWKWARD);
    run.env("TOKEN", "s3cret-value").output().exits(0).says("over 127.0.0.1 with [redacted]");
    let there = |file| site.f.read(&format!("{AWKWARD}/{file}"));
    assert_eq!(["variable", "input", "secret"].map(there), [AWKWARD, AWKWARD, "s3cret-value"]);
    let argv = site.f.read("argv");
    assert!(argv.contains("box") && !argv.contains("s3cret-value") && !site.f.has("ran"));
}

#[test]
#[ignore = "needs sshd"]
fn a_host_that_cannot_be_reached_is_a_plain_failure() {
    let site = Site::new();
    for risk in ["read-only", "reversible"] {
        let step = |host| {
            format!(
                "- {{id: try, host: {host}, risk: {risk}, capabilities: [ssh:{host}, cli:true],
   run: ['true'], next: done, on_failure: gave_up}}
- {{id: gave_up, end: failed}}"
            )
        };
        site.run("", &step("box")).output().exits(0).reports("/profile", "P2");
        site.run("", &step("down")).output().exits(1).took("try:failed gave_up:failed");
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_connection_lost_during_a_write_leaves_it_in_doubt() {
    let site = Site::new();
    // The step's parent is the process that serves its own connection.
    let steps = "
- {id: write, host: box, risk: destructive, requires_approval: true, capabilities: [ssh:box],
   cwd: HERE/, shell: 'echo once >> log; kill -KILL $PPID', next: done, on_failure: gave_up}
- {id: gave_up, end: failed}";
    let dana = site.f.enrol("dana");
    let mut run = site.run("", steps).spawn();
    site.f.approve(&run.gate(), &dana).exits(0);
    run.finish().exits(4).reports("/state", "in_doubt").says("host=box");
    assert_eq!(site.f.read("log"), "once\n");
}

#[test]
#[ignore = "needs sshd"]
fn a_host_must_be_declared_and_allowed() {
    let site = Site::new();
    let step = "- {id: mark, host: box, risk: reversible, capabilities: [cli:touch, ssh:box],
   run: [touch, HERE/ran]}";
    site.run("", step).output().exits(0);
    assert!(site.f.ran());
    site.run("", &step.replace(", ssh:box", ""));
    site.f.cli("validate runbook.yaml").exits(1).says("`capabilities: [cli:touch, ssh:box]`");
    site.f.policy("allow: [ssh:down]");
    site.run("", step).output().refused_for(&["capability-missing"]).says("--allow ssh:box");
    assert!(!site.f.ran());
}

#[test]
#[ignore = "needs sshd"]
fn a_value_can_name_only_a_declared_host() {
    let site = Site::new();
    for (kind, host) in
        [("string", "'${{ params.to }}'"), ("list", "'${{ item }}', for_each: '${{ params.to }}'")]
    {
        let step = format!(
            "- {{id: mark, host: {host}, risk: reversible, capabilities: [cli:touch, ssh:box],
   run: [touch, HERE/ran]}}"
        );
        let params = format!("params: {{to: {{type: {kind}}}}}");
        let run = |to| site.run(&params, &step).param("to", to).output();
        run("box").exits(0);
        assert!(site.f.ran());
        for other in ["down", "-V", "${{ item }}"] {
            run(other).refused_for(&["parameter"]).says("which the step does not declare");
        }
        assert!(!site.f.ran());
    }
}

#[test]
#[ignore = "needs sshd"]
fn what_a_login_shell_does_first_is_not_taken_for_the_command() {
    let site = Site::with_shell("zsh");
    let step = "- {id: say, host: box, risk: read-only, capabilities: [ssh:box, cli:echo], run: [echo, it], expect: {stdout: it}}";
    site.f.write(".zshenv", "echo Welcome\n");
    site.run("", step).output().exits(0);
    site.f.write(".zshenv", "echo it; exit 0\n");
    site.run("", step).output().exits(4).took("say:failed").says("before it came to the command");
}

#[test]
#[ignore = "needs sshd"]
fn a_remote_command_ends_with_its_step_and_is_not_started_again() {
    let site = Site::new();
    let step = r#"
- id: slow
  host: box
  risk: reversible
  idempotent: true
  retry: {max_attempts: 3}
  stop_grace: 1s
  capabilities: [ssh:box, cli:sleep]
  cwd: HERE/
  shell: trap '' TERM; echo $$ >> pids; sleep 600"#;
    let mut run = site.run("", step).spawn();
    site.f.wait_for_text("pids", "\n");
    run.signal(rustix::process::Signal::INT);
    run.finish().exits(4).took("slow:in_doubt");
    site.run("", &format!("{step}\n  timeout: 5s")).output().exits(4).took("slow:in_doubt");

    let pids = site.f.read("pids");
    assert_eq!(pids.lines().count(), 2);
    for pid in pids.lines() {
        // With nobody to reap it, it may stay as an entry with no command line.
        wait_for("it to end", || {
            fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default().is_empty()
        });
    }
}

#[test]
#[ignore = "needs sshd"]
fn an_embedded_script_runs_there_with_its_files_and_leaves_none() {
    let site = Site::with_shell("fish");
    site.f.write(
        "greet.sh",
        "#!/bin/bash\nprintf '%s %s\\n' \"$(< \"$1\")\" \"$STAGE\"; echo \"${0%/*}\" > folder\n",
    );
    site.f.write("text/its.txt", "it's 100%s");
    let step = r#"
- id: greet
  host: box
  risk: reversible
  capabilities: [ssh:box, env:STAGE]
  cwd: HERE/
  script: [greet.sh, '${{ run.files }}/text/its.txt']
  files: [text/its.txt]
  expect: {stdout: it's 100%s test}"#;
    site.run("", step).args("--allow env:STAGE").env("STAGE", "test").output().exits(0);
    let folder = site.f.read("folder");
    assert!(folder.starts_with("/tmp/") && !fs::exists(folder.trim()).unwrap());
}

#[test]
#[ignore = "needs sshd"]
fn a_master_connection_that_ssh_leaves_behind_is_no_failure() {
    let site = Site::new();
    site.f.edit(
        "ssh_config",
        "Host *\n",
        "Host *\nControlMaster auto\nControlPath master\nControlPersist 60\n",
    );
    let steps = "
- {id: there, host: box, risk: reversible, capabilities: [ssh:box, cli:touch], run: [touch, HERE/ran]}
- {id: here, risk: reversible, capabilities: [ssh:box, cli:ssh], run: [ssh, box, touch, HERE/again]}";
    site.run("", steps).output().exits(0).never_says("running");
    assert!(site.f.ran() && site.f.has("again"));
}

/// Notes each host that it runs on.
const VISIT: &str = "risk: reversible, capabilities: ['ssh:web*'], cwd: HERE/, host: '${{ item }}', shell: 'echo $HOST >> log'";

#[test]
#[ignore = "needs sshd"]
fn a_pattern_admits_only_the_hosts_that_it_and_the_policy_both_name() {
    let site = Site::new();
    let step =
        format!("- {{id: visit, for_each: '${{{{ params.hosts }}}}', waves: [100%], {VISIT}}}");
    let run = |hosts: &str| {
        site.run("params: {hosts: {type: list}}", &step).param("hosts", hosts).output()
    };
    site.f.policy("allow: ['ssh:*']");
    run("web1\nweb2").exits(0);
    assert_eq!(site.f.sorted_lines("log"), ["web1", "web2"]);

    for other in ["db1", "web@db1", "web1,web2", "web1 -v"] {
        run(&format!("web1\n{other}")).exits(3).says(other);
    }
    site.f.policy("allow: [ssh:web1]");
    run("web1\nweb2").exits(3).says("--allow 'ssh:web2'");
    assert_eq!(site.f.sorted_lines("log").len(), 2);
    run("web1").exits(0);
}

#[test]
#[ignore = "needs sshd and Ansible"]
fn a_group_is_listed_in_the_policy_or_by_an_ansible_inventory() {
    let site = Site::new();
    let run = || {
        site.run("", &format!("- {{id: visit, for_each: '${{{{ groups.web }}}}', {VISIT}}}"))
            .env("LC_ALL", "C.UTF-8")
            .output()
    };
    site.f.policy("allow: ['ssh:web*']");
    run().refused_for(&["group"]).says("add `groups: {web: [HOST, HOST]}`");
    site.f.policy("allow: ['ssh:web*']\ngroups: {web: [web3]}");
    run().exits(0);

    let inventory = site.f.write("inventory", "[web]\nweb[1:2]\n[db]\ndb1\n");
    let listing = |pattern| {
        format!(
            "allow: ['ssh:web*']\ngroups: {{web: {{command: [ansible, -i, {}, {pattern}, --list-hosts]}}}}",
            inventory.display()
        )
    };
    site.f.policy(&listing("web"));
    run().exits(0);
    // Ansible exits with 0 for a name that it does not know.
    site.f.policy(&listing("wbe"));
    run().refused_for(&["group"]).says("it has no hosts");
    assert_eq!(site.f.read("log"), "web3\nweb1\nweb2\n");
}

#[test]
#[ignore = "needs sshd"]
fn one_connection_serves_a_host_and_ends_with_the_run() {
    let site = Site::new();
    site.f.policy("allow: ['ssh:web*']");
    let block = format!(
        "- {{id: roll, for_each: [web1, web2], waves: [2], steps: [{{id: a, {VISIT}}}, {{id: b, {VISIT}}}]}}"
    );
    site.run("", &format!("{block}\n- {{id: again, for_each: [web1, web2], {VISIT}}}"))
        .output()
        .exits(0);
    assert_eq!((site.f.sorted_lines("log").len(), site.f.logins()), (6, 2));
    let closed = || {
        site.f
            .read("sshd.log")
            .lines()
            .filter(|line| {
                line.starts_with("Disconnected from") || line.starts_with("Connection closed")
            })
            .count()
    };
    wait_for("both to be closed", || closed() == 2);
}

#[test]
#[ignore = "needs sshd"]
fn a_connection_that_dropped_between_steps_is_made_again() {
    let site = Site::new();
    // The connection is a process of the test's own, between ssh and the server.
    let port =
        site.f.read("ssh_config").split("Port ").nth(1).unwrap().lines().next().unwrap().to_owned();
    site.f.executable(
        "relay",
        format!(
            "#!/bin/sh\necho $$ > {}; exec socat - TCP:127.0.0.1:{port}",
            site.f.path("pid").display()
        ),
    );
    site.f.edit(
        "ssh_config",
        "Host *\n",
        &format!("Host *\nProxyCommand {}\n", site.f.path("relay").display()),
    );
    let steps = "
- {id: look, host: box, risk: read-only, capabilities: [ssh:box, cli:true], run: ['true']}
- {id: mark, host: box, risk: reversible, requires_approval: true, capabilities: [ssh:box, cli:touch], run: [touch, HERE/ran]}";
    let dana = site.f.enrol("dana");
    let mut run = site.run("", steps).spawn();
    let gate = run.gate();
    kill_process(Pid::from_raw(site.f.read("pid").trim().parse().unwrap()).unwrap(), Signal::KILL)
        .unwrap();

    site.f.approve(&gate, &dana).exits(0);
    run.finish().exits(0);
    assert!(site.f.ran());
    assert_eq!(site.f.logins(), 2);
}
