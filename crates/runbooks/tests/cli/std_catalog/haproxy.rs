//! The rolling restart, through a real sshd and a real HAProxy, with clients that never stop asking.

use super::SOURCE;
use super::approving;
use crate::support::Fixture;
use crate::support::Key;
use crate::support::Outcome;
use crate::support::Owned;
use crate::support::free_port;
use crate::support::wait_for;
use serde_json::json;
use std::fs;
use std::io::BufRead;
use std::io::BufReader;
use std::io::Read;
use std::io::Write;
use std::net::TcpListener;
use std::net::TcpStream;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

const HAPROXY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/tools/haproxy/usr");
const STD: &str = "std/haproxy-rolling-restart@1.0.1";

/// Like a real service, it answers only some time after `restart` has returned. With a bad release it never does.
const SYSTEMCTL: &str = r#"#!/bin/sh
[ "$1" = show ] && exec echo LoadState=loaded
echo "$HOST" >> restarts; : > "down-$HOST"
grep -qs bad "release-$HOST" || (sleep 0.4; rm "down-$HOST") </dev/null >/dev/null 2>&1 &"#;

struct Site {
    f: Fixture,
    dana: Key,
    hosts: Vec<String>,
    port: u16,
    _servers: [Owned; 2],
}

impl Site {
    fn new() -> Self {
        let (f, port) = (Fixture::new(), free_port());
        let (here, hosts) = (
            f.path("").display().to_string(),
            Vec::from_iter((1..=12).map(|n| format!("web{n:02}"))),
        );
        f.executable("remote/systemctl", SYSTEMCTL);
        f.executable("remote/sudo", "#!/bin/sh\nshift; exec \"$@\"");
        let sshd = f.sshd(&format!("cd {here}; PATH={here}remote:$PATH exec sh"), &hosts);
        f.policy("allow: [ssh:lb, 'ssh:web*', cli:socat, cli:sleep, cli:systemctl, cli:sudo]");

        let server = |host: &String| {
            format!(
                "  server {host} 127.0.0.1:{} check\n",
                backend(f.path(&format!("down-{host}")))
            )
        };
        // With no retries, each request that meets a server that is down is lost.
        let config = format!(
            "global\n  stats socket {here}admin.sock level admin\n  maxconn 100\n  nbthread 1
defaults\n  mode http\n  retries 0\n  timeout connect 30s\n  timeout client 30s\n  timeout server 30s\n  timeout check 30s
listen shop\n  bind 127.0.0.1:{port}\n  option httpchk\n  default-server inter 1s fastinter 100ms downinter 100ms\n{}",
            String::from_iter(hosts.iter().map(server))
        );
        let libraries = fs::read_dir(format!("{HAPROXY}/lib"))
            .expect("run scripts/setup")
            .map(|folder| folder.unwrap().path());
        let mut haproxy = Command::new(format!("{HAPROXY}/sbin/haproxy"));
        haproxy.env_clear().env("LD_LIBRARY_PATH", std::env::join_paths(libraries).unwrap());
        let haproxy = Owned::spawn(haproxy.args(["-q", "-f"]).arg(f.write("haproxy.cfg", config)));
        wait_for("HAProxy to serve", || is_served(port));
        Self { dana: f.enrol("dana"), f, hosts, port, _servers: [sshd, haproxy] }
    }

    fn restart(&self, runbook: &str, gates: usize) -> Outcome {
        let run = self.f.command(&format!("run {runbook} --json")).with_stand_ins();
        let run = run.args("--param service=shop --param balancer=lb --param backend=shop");
        let run = run
            .param("hosts", &self.hosts.join("\n"))
            .param("socket", self.f.path("admin.sock").to_str().unwrap());
        let run = run.param("wait", if gates == 1 { "4" } else { "60" });
        let (outcome, lost) =
            self.under_load(|| approving(&self.f, &self.dana, run.spawn(), gates));
        assert_eq!(lost, 0, "{outcome}");
        outcome
    }

    /// The std runbook as a file, with `old` changed to `new`.
    fn adapted(&self, changes: &[(&str, &str)]) -> &str {
        self.f.write(
            "runbook.yaml",
            fs::read(format!("{SOURCE}/runbooks/std/haproxy-rolling-restart/runbook.yaml"))
                .unwrap(),
        );
        changes.iter().for_each(|(old, new)| self.f.edit("runbook.yaml", old, new));
        "./runbook.yaml"
    }

    /// Gives how many requests were lost meanwhile.
    fn under_load<T>(&self, work: impl FnOnce() -> T) -> (T, usize) {
        let (is_over, port) = (AtomicBool::new(false), self.port);
        let client = || {
            Vec::from_iter(std::iter::from_fn(|| {
                (!is_over.load(Ordering::Relaxed)).then(|| is_served(port))
            }))
        };
        thread::scope(|scope| {
            let clients = [(); 4].map(|()| scope.spawn(client));
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            is_over.store(true, Ordering::Relaxed);
            let answers = clients.map(|client| client.join().unwrap()).concat();
            println!("{} requests", answers.len());
            (result.unwrap(), answers.iter().filter(|is_served| !**is_served).count())
        })
    }

    /// Those servers whose status is not `UP`, each with its status.
    fn not_up(&self) -> Vec<String> {
        let mut socket = UnixStream::connect(self.f.path("admin.sock")).unwrap();
        socket.write_all(b"show stat shop 4 -1\n").unwrap();
        let rows = BufReader::new(socket)
            .lines()
            .map(Result::unwrap)
            .filter(|row| row.starts_with("shop,"));
        let status =
            |row: String| [1, 17].map(|column| row.split(',').nth(column).unwrap()).join(" ");
        rows.map(status).filter(|status| !status.ends_with(" UP")).collect()
    }
}

/// Takes 30 ms over a request, and drops it if the file `down` exists by then.
fn backend(down: PathBuf) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            BufReader::new(&client).lines().map_while(Result::ok).find(String::is_empty);
            thread::sleep(Duration::from_millis(30));
            if !down.exists() {
                let _ = client.write_all(
                    b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n",
                );
            }
        }
    });
    port
}

fn is_served(port: u16) -> bool {
    let mut answer = String::new();
    let asked = TcpStream::connect(("127.0.0.1", port)).and_then(|mut server| {
        server.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
        server.read_to_string(&mut answer)
    });
    asked.is_ok() && answer.contains(" 200 ")
}

#[test]
#[ignore = "needs sshd and HAProxy"]
fn twelve_servers_are_restarted_and_no_request_is_lost() {
    let site = Site::new();
    let outcome = site.restart(STD, 5).exits(0);
    assert_eq!(outcome.column("children", "wave").concat(), "122233344455");
    assert_eq!((site.f.sorted_lines("restarts"), site.not_up()), (site.hosts.clone(), vec![]));
    // The balancer's, and one for each server.
    assert_eq!(site.f.logins(), 13);

    site.f.write("down-web01", "");
    assert!(!(0..24).all(|_| is_served(site.port)), "a server that is not drained loses requests");
}

#[test]
#[ignore = "needs sshd and HAProxy"]
fn a_bad_canary_touches_no_other_host_and_is_left_to_its_health_check() {
    let site = Site::new();
    site.f.write("release-web01", "bad");
    site.restart(STD, 1).exits(1).reports("/step", "stopped").reports("/undo/outcome", "success");
    assert_eq!(
        (site.f.read("restarts").as_str(), site.not_up()),
        ("web01\n", vec!["web01 DOWN".into()])
    );
    assert!(!site.f.read("argv").contains("web02"));
    fs::remove_file(site.f.path("down-web01")).unwrap();
    wait_for("the mended server to return", || site.not_up().is_empty());
}

#[test]
#[ignore = "needs sshd and HAProxy"]
fn a_bad_release_is_taken_off_its_canary() {
    let site = Site::new();
    let there = "host: '${{ item }}', risk: reversible, capabilities: ['ssh:web*', cli:systemctl]";
    let install = format!(
        "      - {{id: install, {there}, shell: 'echo bad > \"release-$HOST\"', undo: revert}}\n      - id: restart"
    );
    let revert = format!(
        "      - {{id: revert, {there}, shell: 'echo good > \"release-$HOST\"; systemctl restart shop'}}\n      - id: hand_back"
    );
    let runbook =
        site.adapted(&[("      - id: restart", &install), ("      - id: hand_back", &revert)]);
    site.restart(runbook, 1).exits(1).reports("/undo/outcome", "success");
    wait_for("the canary to return", || site.not_up().is_empty());
    assert_eq!(
        [site.f.read("restarts"), site.f.read("release-web01")],
        ["web01\nweb01\n", "good\n"]
    );
    assert!(!site.f.has("release-web02"));
}

#[test]
#[ignore = "needs sshd and HAProxy"]
fn one_dead_host_within_the_limit_does_not_stop_the_rest() {
    let site = Site::new();
    site.f.edit("ssh_config", "Host down", "Host web06");
    let runbook = site.adapted(&[("    waves:", "    max_failures: 1\n    waves:")]);
    let outcome =
        site.restart(runbook, 5).exits(0).says("but 1 item failed").says("ssh cannot reach web06");
    outcome.reports("/children/5/state", "failed").reports("/not_started", json!([]));
    assert_eq!((site.f.sorted_lines("restarts").len(), site.not_up()), (11, vec![]));
}
