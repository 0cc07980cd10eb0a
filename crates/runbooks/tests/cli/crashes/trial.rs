//! One way in, and the person who approves its gates and takes it up again after a fault.

use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::audit::Audit;
use super::fault;
use super::upstream::{self, Upstream};
use crate::service::runner;
use crate::support::{Fixture, Gate, Invocation, Key, Outcome, RUN, Running, wait_for};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    /// Two pinned commands.
    Run,
    /// A pinned command, then an agent's own call through its hook.
    Supervise,
    /// A `tool` step, then a model's call through the Gateway.
    Runner,
    /// A Runner with two `tool` steps, under `serve`.
    Served,
}

/// Stands in for Claude Code. It tries its call whatever has become of the run.
const AGENT: &str = r#"unset LD_PRELOAD
exec 9> agent.lock; flock 9
token=$(printf %s "$*" | sed -n 's/.*--token[^0-9a-z]*\([0-9a-z]*\).*/\1/p')
hook() {
  printf '{"hook_event_name": "%s", "tool_use_id": "1", "tool_name": "Bash",
           "tool_input": {"command": "tee -a log"}}' "$1" | runbooks hook --token "$token"
}
hook SessionStart
runbooks step
if ! hook PreToolUse; then
  runbooks step --status --json | sed -En 's/^  "(run|gate)": "(.*)",$/  \1 \2/p'
  until runbooks step || is_over=yes; hook PreToolUse; do [ "$is_over" ] && exit; done
fi
echo gated >> log; while [ -e hold-gated ]; do sleep 0.02; done
hook PostToolUse
runbooks step && runbooks step"#;

pub(super) struct Trial {
    pub(super) f: Fixture,
    pub(super) way: Way,
    pub(super) dana: Key,
    /// How many approvals of this run `approve` has confirmed.
    pub(super) approvals: Cell<usize>,
    /// A script for [`Invocation::within`], around every command.
    pub(super) wrapper: Option<String>,
    upstream: Option<Upstream>,
}

impl Trial {
    pub(super) fn new(way: Way) -> Self {
        let f = Fixture::new();
        f.policy("allow: ['cli:*', 'gateway:*']");
        let shell = |name| {
            let hold = format!("while [[ -e hold-{name} ]]; do sleep 0.02; done");
            format!("capabilities: [cli:sleep], shell: 'echo {name} >> log; {hold}'")
        };
        let agent = |right| format!("capabilities: [{right}], agent: Make the gated write.");
        let tool = |scope, name| {
            format!("capabilities: [gateway:world.{scope}], tool: {{name: world__{name}}}")
        };
        let (plain, gated) = match way {
            Way::Run => (shell("plain"), shell("gated")),
            Way::Supervise => (shell("plain"), agent("cli:tee")),
            Way::Runner => (tool("write", "plain"), agent("gateway:world.wipe")),
            Way::Served => (tool("write", "plain"), tool("wipe", "gated")),
        };
        // A write that a person says was never made takes its retry.
        let retry = "retry: {max_attempts: 3, delay: 1ms}";
        let steps = format!(
            "
- {{id: plain, risk: reversible, {retry}, {plain}}}
- {{id: gated, risk: irreversible, requires_approval: true, {retry}, {gated}}}
- {{id: done, end: success}}"
        );
        let upstream = matches!(way, Way::Runner | Way::Served).then(|| Upstream::start(&f));
        if upstream.is_some() {
            let tools = ["gateway:world.write", "gateway:world.wipe"];
            runner(&f, "writer", &steps, json!({"allowedTools": tools}));
        } else {
            f.runbook(&steps);
            f.stand_in("claude", AGENT);
        }
        Self { dana: f.enrol("dana"), f, way, approvals: 0.into(), wrapper: None, upstream }
    }

    pub(super) fn command(&self, line: &str) -> Invocation<'_> {
        let mut command = self.f.command(line);
        if let Some(upstream) = &self.upstream {
            command =
                command.env("ANTHROPIC_BASE_URL", upstream.url()).env("ANTHROPIC_API_KEY", "dummy");
            command = command.env("SSL_CERT_FILE", one_root());
        }
        self.wrapper.iter().fold(command, |command, script| command.within(script))
    }

    /// A command that faults and clock jumps reach.
    pub(super) fn exposed(&self, line: &str) -> Invocation<'_> {
        fault::exposed(&self.f, self.command(line))
    }

    /// Forgets the writes of the last run. Its journal stays.
    pub(super) fn reset(&self) {
        self.f.write("log", "");
        self.approvals.set(0);
    }

    /// Starts a new run, which is exposed.
    pub(super) fn start(&self, flags: &str) -> Running {
        self.reset();
        let line = match self.way {
            Way::Run => format!("{RUN} {flags}"),
            Way::Supervise => format!("supervise ./runbook.yaml --json {flags} -- bin/claude -p"),
            Way::Runner | Way::Served => format!("runner run writer --catalog tree --json {flags}"),
        };
        // The tests themselves may be running under nohup.
        self.exposed(&line).within(r#"exec env --default-signal=HUP "$@""#).spawn()
    }

    /// Starts a new run, and waits until the write `name` is made. Its command goes on until
    /// [`Self::release`].
    pub(super) fn start_and_hold(&self, name: &str) -> Running {
        self.f.write(&format!("hold-{name}"), "");
        let mut running = self.start("");
        if name == "gated" {
            self.approve(&running.gate()).exits(0);
        }
        self.f.wait_for_text("log", name);
        running
    }

    pub(super) fn release(&self, name: &str) {
        fs::remove_file(self.f.path(&format!("hold-{name}"))).unwrap();
    }

    pub(super) fn has_made(&self, name: &str) -> bool {
        self.f.read("log").contains(name)
    }

    #[track_caller]
    pub(super) fn approve(&self, gate: &Gate) -> Outcome {
        let approved = self.command(&format!("approve {gate} {}", self.dana)).output();
        self.approvals.update(|count| count + usize::from(approved.code == 0));
        approved
    }

    /// Says yes at every gate of a new run, until its process ends.
    pub(super) fn follow(&self, mut running: Running) -> Outcome {
        while let Some(gate) = running.next_gate() {
            assert!(!self.has_made("gated"), "it was made before its gate");
            let approved = self.approve(&gate);
            assert!(approved.code == 0 || !fault::is_armed(&self.f), "{approved}");
        }
        running.finish()
    }

    /// Waits for whatever a process that has ended had set going.
    pub(super) fn settle(&self) {
        self.upstream.iter().for_each(Upstream::settle);
        if self.way == Way::Supervise {
            let lock = File::open(self.f.path("agent.lock")).unwrap();
            wait_for("the agent to leave", || lock.try_lock().is_ok());
            // Closing would not do, while another test's child has a copy.
            lock.unlock().unwrap();
        }
    }

    pub(super) fn latest(&self) -> Value {
        self.command("runs --json").output().exits(0).json()[0].clone()
    }

    /// The arguments with which a person settles what awaits them, having looked at the log.
    pub(super) fn resolution(&self, report: &Value) -> String {
        let [run, step, gate] = [&report["run"], &report["step"], &report["gate"]["digest"]]
            .map(|field| field.as_str().unwrap());
        let outcome = if self.has_made(step) { "success" } else { "failed" };
        format!("resolve {run} --gate {gate} {} --outcome {outcome} --reason looked", self.dana)
    }

    /// Takes a run that has stopped to its end, at which each write has been made exactly once.
    pub(super) fn recover(&self, stopped: &Audit<'_>) {
        if stopped.state() == "in_doubt" {
            self.command(&self.resolution(&stopped.report)).output().exits(0);
        }
        if stopped.state() != "ended" {
            let mut resumed = self.command(&format!("resume {} --json", stopped.run())).spawn();
            if let Some(gate) = resumed.next_gate() {
                self.approve(&gate).exits(0);
            }
            if self.way == Way::Supervise && resumed.next_gate().is_some() {
                self.stand_in_for_the_agent(stopped.run());
            }
            Audit::of(self, resumed.finish().exits(0).json()).extends(stopped);
        }
        assert_eq!(self.f.read("log"), "plain\ngated\n");
    }

    /// A resumed run has no agent, so a person does its task, unless the report has it as done.
    fn stand_in_for_the_agent(&self, run: &str) {
        let report = self.command(&format!("report {run} --json")).output().exits(0);
        if !report.column("calls", "outcome").contains(&"done".into()) {
            upstream::write(&self.f.path(""), "gated");
        }
        self.command(&self.resolution(&report.json())).output().exits(0);
    }
}

/// Nothing here speaks TLS, and a debug build is slow to read all of the system's roots.
fn one_root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        let mut roots = fs::read_dir("/etc/ssl/certs").unwrap().map(|entry| entry.unwrap().path());
        roots.find(|root| root.extension().is_some_and(|it| it == "pem") && root.exists()).unwrap()
    });
    &ROOT
}
